"""The benchmarks against other tools, on the cpu device and on Vulkan. docs/performance.md explains their method."""
