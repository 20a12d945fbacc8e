"""The pretrained models against ONNX Runtime, PyTorch and llama.cpp."""
