"""examples/dask_cluster.py, on two worker processes over loopback."""

import gc
import os
import re
import sys

import dask.array as da
import dask_cluster as example
import numpy as np
import pytest
from distributed import Client

import gpuc
from support import check

VALUES, WEIGHTS = np.random.default_rng(1).random((2, 1_000_003), np.float32)
IMAGES = np.load(example.DIGITS / "images.npy")


def average(gpu, on_the_way):
    values, weights = (da.from_array(each, chunks=1 << 15) for each in (VALUES, WEIGHTS))
    return example.weighted_average(gpu, on_the_way(values), weights)


def logits(gpu, on_the_way):
    return example.classify(gpu, on_the_way(da.from_array(IMAGES, chunks=(12, 1, 8, 8))))


@pytest.fixture(scope="module")
def client():
    with example.local_cluster() as cluster, Client(cluster) as client:
        yield client


def test_one_process_gives_the_right_results(gpu):
    expected = np.average(VALUES.astype(float), weights=WEIGHTS.astype(float))
    check(average(gpu, lambda array: array).compute(scheduler="threads"), expected, 1e-6)
    check(logits(gpu, lambda array: array).compute(scheduler="threads"), np.load(example.DIGITS / "logits.npy"), 1e-4)


@pytest.mark.parametrize("job", [average, logits])
def test_a_cluster_gives_the_same_bits(client, gpu, device, job):
    work = job(gpu, lambda array: array)
    assert np.array_equal(client.compute(work).result(120), work.compute(scheduler="synchronous"))

    def contexts():
        found = [each for each in gc.get_objects() if type(each) is gpuc.GPU]
        return [each.stats["calls"] > 0 for each in found if each.device.id.startswith(device)]

    assert list(client.run(contexts).values()) == [[True], [True]]


@pytest.mark.parametrize("job", [average, logits])
def test_a_worker_stops_midway(client, cpu, job, tmp_path):
    def calls():
        return os.getpid(), gpuc.GPU.shared("cpu").stats["launches"]

    client.wait_for_workers(2)
    before = dict(client.run(calls).values())
    stopped = tmp_path / "stopped"

    def stop_once(chunk):
        """The first worker to come back for more, after some of this job's work, ends as if it had crashed."""
        process, made = calls()
        if made > before.get(process, made):
            try:
                os.symlink(str(process), stopped)
            except FileExistsError:
                return chunk
            os._exit(1)
        return chunk

    work = job(cpu, lambda array: array.map_blocks(stop_once, meta=array._meta))
    result = client.compute(work).result(120)
    assert int(os.readlink(stopped)) in before
    assert np.array_equal(result, job(cpu, lambda array: array).compute(scheduler="synchronous"))


def test_the_example_as_a_program(client, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["dask_cluster.py", client.scheduler.address])
    example.main()
    average, correct = re.search(r"is (\S+)\n(\d+) of 360", capsys.readouterr().out).groups()
    expected = np.load(example.DIGITS / "logits.npy").argmax(1) == np.load(example.DIGITS / "labels.npy")
    assert float(average) == pytest.approx(0.5, abs=1e-3) and int(correct) == expected.sum()
