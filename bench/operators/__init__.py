"""The operator library against PyTorch."""
