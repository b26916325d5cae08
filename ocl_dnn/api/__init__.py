"""Tensor, the public functions, and the one point through which every call is run or recorded."""
