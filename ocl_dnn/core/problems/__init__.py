"""One frozen description per primitive, and the functions that validate a call and build it."""
