"""From a planner's choices to OpenCL C: coordinates, tensor access, the chain, and the frame of a kernel."""
