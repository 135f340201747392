"""Times `bp5` beside `adios2` on a 512³ block of float32, and checks what each reads.

    python benchmark.py

Files go in the temporary folder and stay in the page cache. The two packages take turns.
"""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import numpy as np

ROUNDS = 7
SHAPE = [512, 512, 512]
BOXES = {
    "Read it whole into a new array": ([0, 0, 0], SHAPE),
    "Read a 64³ box": ([200, 200, 200], [64, 64, 64]),
    "Read a plane across the middle axis": ([0, 256, 0], [512, 1, 512]),
}

seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))


@contextmanager
def timed(workload: str, package: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[workload][package].append(time.perf_counter() - start)


def main() -> None:
    data = np.random.default_rng(5).random(SHAPE, np.float32)
    buffer = np.empty_like(data)
    for package in ["adios2", "bp5"] * ROUNDS:
        module = import_module(package)
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/block.bp"
            with timed("Write a 512³ `float32` block", package), module.Stream(path, "w") as stream:
                stream.write("a", data, SHAPE, [0, 0, 0], SHAPE)

            buffer.fill(0)
            with timed("Read it whole into a buffer", package), module.FileReader(path) as stream:
                stream.read_in_buffer("a", buffer)
            assert np.array_equal(buffer, data)

            for workload, (start, count) in BOXES.items():
                with timed(workload, package), module.FileReader(path) as stream:
                    found = stream.read("a", start, count)
                box = tuple(map(slice, start, np.add(start, count)))
                assert np.array_equal(found, data[box])
                del found

    print("| Workload | `adios2` | `bp5` | Ratio |\n| --- | --- | --- | --- |")
    for workload, by_package in seconds.items():
        theirs, ours = (1e3 * statistics.median(times) for times in by_package.values())
        print(f"| {workload} | {theirs:.1f} ms | {ours:.1f} ms | {theirs / ours:.1f}× |")


if __name__ == "__main__":
    main()
