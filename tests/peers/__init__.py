"""Compares the operators with PyTorch and NumPy. `make test-peers` runs it."""
