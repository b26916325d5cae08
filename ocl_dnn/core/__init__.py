"""Dtypes, layouts, tensor descriptions, chains, problems and plans: plain data, with no OpenCL."""
