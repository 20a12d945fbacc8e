"""gpuc against Taichi's and ncnn's Vulkan back ends, on one driver."""
