"""ONNX Runtime's side of the race, which answers as worker.c does.

Its arguments are MODEL.onnx IMAGES.npy LOGITS.npy RUNS THREADS.
"""

import json
import os
import sys
import time

import numpy as np

from .racing import peak_bytes, timed


def main() -> None:
    model, images, logits, runs, threads = sys.argv[1:]
    inputs = {"images": np.load(images)}
    python_bytes = peak_bytes(os.getpid())
    import onnxruntime  # only now, so that its memory counts as its own

    start = time.perf_counter()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    result = session.run(None, inputs)[0]
    first = {"seconds": time.perf_counter() - start, "python_bytes": python_bytes, "version": onnxruntime.__version__}
    np.save(logits, result)
    print(json.dumps(first), flush=True)

    run_round = timed(lambda: session.run(None, inputs), int(runs))
    for _ in sys.stdin:
        print(json.dumps({"seconds": run_round()}), flush=True)


if __name__ == "__main__":
    main()
