"""Times `bp5` beside `adios2`, and checks what each reads.

    python benchmark.py [large] [loops] [gpu]

Files go in the temporary folder and stay in the page cache. The two packages take turns. `gpu`
needs CuPy, and times `adios2` only if that is installed, which must then be a build with CUDA.
"""

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

ROUNDS = 5
Timer = Callable[[str], AbstractContextManager[None]]


def large(module: Any, path: str, timed: Timer) -> None:
    shape = [512, 512, 512]
    data = np.random.default_rng(5).random(shape, np.float32)
    with timed("Write a 512³ `float32` block"), module.Stream(path, "w") as stream:
        stream.write("a", data, shape, [0, 0, 0], shape)

    buffer = np.ones_like(data)
    with timed("Read it whole into a buffer"), module.FileReader(path) as stream:
        stream.read_in_buffer("a", buffer)
    assert np.array_equal(buffer, data)

    for workload, start, count in [
        ("Read it whole into a new array", [0, 0, 0], shape),
        ("Read a 64³ box", [200, 200, 200], [64, 64, 64]),
        ("Read a plane across the middle axis", [0, 256, 0], [512, 1, 512]),
    ]:
        with timed(workload), module.FileReader(path) as stream:
            found = stream.read("a", start, count)
        assert np.array_equal(found, data[tuple(map(slice, start, np.add(start, count)))])
        del found


def loops(module: Any, path: str, timed: Timer) -> None:
    def write(workload: str, steps: int, names: list[str]) -> None:
        with timed(workload), module.Stream(path, "w") as stream:
            for step, _ in enumerate(stream.steps(steps)):
                for name in names:
                    stream.write(name, rows[step], [4], [0], [4])

    rows = np.arange(40_000.0).reshape(-1, 4)
    names = [f"v{number}" for number in range(5000)]
    write("Write 100 small arrays in each of 7,000 steps", 7000, names[:100])
    with timed("Read the time series of each"), module.FileReader(path) as stream:
        found = [stream.read(name, step_selection=[0, 7000]) for name in names[:100]]
    assert (np.array(found) == rows[:7000].ravel()).all()

    write("Write 5,000 variables in each of 2 steps", 2, names)
    with timed("Read each at step 1"), module.FileReader(path) as stream:
        found = [stream.read(name, step_selection=[1, 1]) for name in names]
    assert (np.array(found) == rows[1]).all()

    with timed("Write 2,000 steps, each with a new attribute"), module.Stream(path, "w") as stream:
        for step, _ in enumerate(stream.steps(2000)):
            stream.write("step", step)
            stream.write_attribute(names[step], step)
    with timed("Read each in its step"), module.Stream(path, "r") as stream:
        found = [stream.read_attribute(names[step]) for step, _ in enumerate(stream.steps())]
    assert found == list(range(2000))

    with timed("Write 10,000 blocks"), module.Stream(path, "w") as stream:
        for block, row in enumerate(rows):
            stream.write("a", row, [rows.size], [4 * block], [4])
    with timed("Read each by its box"), module.FileReader(path) as stream:
        found = [stream.read("a", [4 * block], [4]) for block in range(len(rows))]
    assert np.array_equal(found, rows)
    with timed("Read each by its number"), module.FileReader(path) as stream:
        found = [stream.read("a", block_id=block) for block in range(len(rows))]
    assert np.array_equal(found, rows)


def gpu(module: Any, path: str, timed: Timer) -> None:
    cupy = import_module("cupy")
    data = cupy.arange(2000 * 4096, dtype="f4").reshape(2000, 4096)
    found = cupy.zeros_like(data)
    sources, buffers = list(data), list(found)
    cupy.cuda.Device().synchronize()
    with timed("2,000 writes of 16 KiB from CuPy"), module.Stream(path, "w") as stream:
        for number, source in enumerate(sources):
            stream.write(f"v{number}", source, [4096], [0], [4096])
    with timed("2,000 reads of 16 KiB into CuPy"), module.FileReader(path) as stream:
        for number, buffer in enumerate(buffers):
            stream.read_in_buffer(f"v{number}", buffer)
    assert cupy.array_equal(found, data)


def main() -> None:
    seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    @contextmanager
    def timed(package: str, workload: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds[workload][package].append(time.perf_counter() - start)

    for name in sys.argv[1:] or ["large", "loops"]:
        workloads = {"large": large, "loops": loops, "gpu": gpu}[name]
        for package in list(filter(find_spec, ["adios2", "bp5"])) * ROUNDS:
            with tempfile.TemporaryDirectory() as folder:
                workloads(import_module(package), f"{folder}/run.bp", partial(timed, package))

    print("| Workload | `adios2` | `bp5` | Ratio |\n| --- | ---: | ---: | ---: |")
    for workload, times in seconds.items():
        theirs, ours = (1e3 * statistics.median(times[p] or [np.nan]) for p in ("adios2", "bp5"))
        print(f"| {workload} | {theirs:.1f} ms | {ours:.1f} ms | {theirs / ours:.1f}× |")


if __name__ == "__main__":
    main()
