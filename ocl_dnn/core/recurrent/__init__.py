"""What `rnn` and its NumPy twin both take and return: cells, weights and results."""
