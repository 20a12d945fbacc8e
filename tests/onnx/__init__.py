"""Writes the cases that `make test-onnx` runs."""
