"""Dropping, closing, threads, signals and the end of the interpreter."""

import gc
import itertools
import os
import signal
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import gpuc
from support import SLOW, run_python


def test_a_tensor_holds_its_array_until_the_last_view_goes(cpu):
    array = np.arange(6.0)
    watched = weakref.ref(array)
    view = cpu.asarray(array)[::2].numpy()
    del array
    assert watched() is not None and view.tolist() == [0, 2, 4]
    del view
    assert watched() is None


def test_calls_leak_nothing(gpu):
    kernel, array = gpu.create_kernel("a + b", pipeline=True), np.ones(4, np.float32)

    def work():
        gpuc.concat([kernel(array, b=array[::-1]), array]).numpy()
        with pytest.raises(TypeError):
            kernel(array, "text")

    def held():
        gc.collect()
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()  # which holds attributes' names
        return sys.getrefcount(array), sys.getrefcount(gpu), gpu.stats["tensor_bytes"]

    work()
    before, blocks = held(), sys.getallocatedblocks()
    for _ in range(1000):
        work()
    assert held() == before and sys.getallocatedblocks() - blocks < 100


def test_objects_go_in_any_order(device):
    for order in itertools.permutations(range(4)):
        gpu = gpuc.GPU(device)
        watched = weakref.ref(gpu)
        kernel = gpu.create_kernel("x + 1", pipeline=True)
        tensor = kernel(np.float32([1, 2]))
        objects = [gpu, kernel, tensor, tensor.numpy()]
        del gpu, kernel, tensor
        for place in order:
            assert all(each.tolist() == [2, 3] for each in objects[2:] if each is not None)
            objects[place] = None
        assert watched() is None
        if device != "cpu" and order[0] > 0:  # opening Vulkan is slow
            break


def test_a_cycle_is_collected():
    gpu = gpuc.GPU("cpu")
    gpu.kept = gpu.zeros(1)
    watched = weakref.ref(gpu)
    del gpu
    gc.collect()
    assert watched() is None


def test_arrays_outlive_a_closed_gpu(device):
    with gpuc.GPU(device) as gpu:
        kernel = gpu.create_kernel("x + 1")
        result, tensor = kernel(np.zeros(1 << 20, np.float32)), gpu.zeros(2)
    gpu.close()
    for use in (partial(kernel, 1), tensor.numpy, partial(gpu.zeros, 1)):
        with pytest.raises(ValueError, match="closed"):
            use()
    assert "closed" in repr(tensor)
    del gpu, kernel, tensor, use
    assert result.sum() == 1 << 20


def test_threads_share_a_gpu_and_drop_each_others_tensors(gpu):
    kernel = gpu.create_kernel("x + 1", pipeline=True)
    before, left = gpu.stats["tensor_bytes"], []

    def work(number):
        left.append(kernel(kernel(np.full(1000, number, np.float32))))
        return left.pop(0).numpy(copy=True)[-1]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(work, range(400))) == list(range(2, 402))
    gpu.sync()
    assert gpu.stats["tensor_bytes"] == before


def test_python_runs_while_a_kernel_does(cpu):
    """The kernel writes to memory that this thread can see, first as it starts and then as it ends."""
    source = """void slow(out int marks[], int steps) shape(1) {
        float x = atomic_add(marks[0], 1);
        for (int i = 0; i < steps; i++) x = sqrt(x + 2);
        atomic_add(marks[1], x > 0);
    }"""
    kernel, marks, dropped = cpu.create_kernel(source), np.zeros(2, np.int32), [cpu.zeros(9)]
    worker = threading.Thread(target=kernel, args=(marks, 50_000_000))
    worker.start()
    while worker.is_alive() and marks[0] == 0:
        time.sleep(0.001)
    dropped.clear()  # which must not wait for the lock
    seen = marks.tolist()
    worker.join()
    assert (seen, marks.tolist()) == ([1, 0], [1, 1])


def test_ctrl_c_stops_a_graph_between_launches():
    with gpuc.GPU("cpu") as gpu:
        slow, count = gpu.create_kernel(SLOW), gpu.zeros(1)
        advance = gpu.create_kernel("count + 1 + 0 * floor(x)")
        with gpu.trace(fuse=False) as graph:
            gpu_count, x, steps = graph.state(count), graph.input("x", 1), graph.input("steps", (), np.int32)
            for _ in range(200):
                x = slow(x, steps)
                advance(gpu_count, x, out=gpu_count)
            graph.output("x", x)
        done = count.numpy()

        def interrupt():
            while done[0] == 0:
                time.sleep(0.001)
            os.kill(os.getpid(), signal.SIGINT)

        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt, daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            graph.run([[0.0], 10_000_000])
        signal.signal(signal.SIGINT, previous)
        assert 0 < done[0] < 200
        with pytest.raises(gpuc.Error):
            count.numpy()
        count[...] = 0
        assert graph.run([[7], 1])["x"] == pytest.approx(2) and count.item() == 200


def test_the_interpreter_ends_with_objects_alive_and_a_thread_at_work(device):
    program = """
        import builtins, sys, threading, numpy as np, gpuc
        gpu = gpuc.GPU(sys.argv[1])
        kernel = gpu.create_kernel("x + 1", pipeline=True)
        builtins.kept = cycle = [kernel(np.float32([1, 2])), gpu.asarray(np.ones(3)).numpy(), kernel]
        cycle.append(cycle)
        busy = gpuc.GPU("cpu").create_kernel("x + 1")
        busy(np.ones(2, np.float32))
        def work():
            while True:
                busy(np.ones(2, np.float32))
        threading.Thread(target=work, daemon=True).start()
        print(cycle[0].tolist())
    """
    assert run_python(program, device) == "[2.0, 3.0]\n"
