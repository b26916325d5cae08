"""compile(): recording a function, and replaying its kernels."""
