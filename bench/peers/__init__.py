"""The benchmark of plain kernels on the cpu device. docs/performance.md explains its method.

The other benchmarks share arrays, command, library, limits, ncnn_network, tables and timing, which import only NumPy.
"""
