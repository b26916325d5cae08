"""Devices, engines, memory, the compiler and launches. Nothing here knows a primitive."""
