"""Whole ONNX models against ONNX Runtime and ncnn. `make bench-onnx` runs it."""
