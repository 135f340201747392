"""Times `bp5` beside `adios2`, checks what each reads, and fails if a row is below its floor.

    python benchmark.py [large] [loops] [calls] [applications] [gpu]
    mpiexec -n 4 python benchmark.py mpi

Files go in the temporary folder and stay in the page cache. The two packages take turns. `gpu`
needs CuPy, and times `adios2` only if that is installed, which must then be a build with CUDA.
`mpi` needs a build with MPI.
"""

import argparse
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

    write("Write 20 small arrays in each of 1,000 steps", 1000, names[:20])
    with timed("List them"), module.FileReader(path) as stream:
        assert stream.available_variables().keys() == set(names[:20])
    with timed("Read them step by step"), module.Stream(path, "r") as stream:
        found = [stream.read(name) for _ in stream.steps() for name in names[:20]]
    assert np.array_equal(found, rows[:1000].repeat(20, axis=0))
    shuffled = np.random.default_rng(5).permutation(20_000).tolist()
    with timed("Read them in any order"), module.FileReader(path) as stream:
        found = [stream.read(names[n % 20], step_selection=[n // 20, 1]) for n in shuffled]
    assert np.array_equal(found, rows[np.array(shuffled) // 20])

    with timed("Write 20 numbers in each of 1,000 steps"), module.Stream(path, "w") as stream:
        for step, _ in enumerate(stream.steps(1000)):
            for name in names[:20]:
                stream.write(name, step / 2)
    with timed("Read those step by step"), module.Stream(path, "r") as stream:
        found = [stream.read(name) for _ in stream.steps() for name in names[:20]]
    assert np.array_equal(found, np.arange(20_000) // 20 / 2)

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


def calls(module: Any, path: str, timed: Timer) -> None:
    """Where ADIOS2 has almost nothing to do for each call."""
    rows, mode, adios = np.arange(40_000.0).reshape(-1, 4), module.bindings.Mode, module.Adios()
    with timed("`set_selection` and `put` of 10,000 blocks"):
        io = adios.declare_io("writing")
        variable = io.define_variable("a", rows, [rows.size], [0], [4])
        with io.open(path, mode.Write) as engine:
            for block, row in enumerate(rows):
                variable.set_selection([[4 * block], [4]])
                engine.put(variable, row)
    found = np.zeros_like(rows)
    with timed("`set_block_selection` and a deferred `get` of each"):
        io = adios.declare_io("reading")
        with io.open(path, mode.ReadRandomAccess) as engine:
            variable = io.inquire_variable("a")
            for block, row in enumerate(found):
                variable.set_block_selection(block)
                engine.get(variable, row, mode.Deferred)
            engine.perform_gets()
    assert np.array_equal(found, rows)

    names = [f"v{number}" for number in range(10_000)]
    with timed("Write 10,000 attributes"), module.Stream(path, "w") as stream:
        stream.write("step", 0)
        for number, name in enumerate(names):
            stream.write_attribute(name, number / 2)
    with timed("Read each of them"), module.FileReader(path) as stream:
        numbers = [stream.read_attribute(name) for name in names]
    assert np.array_equal(numbers, np.arange(10_000) / 2)

    with timed("Open anew to append each of 300 steps of 20 arrays"):
        for step in range(300):
            with module.Stream(path, "a" if step else "w") as stream:
                for name in names[:20]:
                    stream.write(name, rows[step], [4], [0], [4])
    with module.FileReader(path) as stream:
        assert np.array_equal(stream.read("v7", step_selection=[0, 300]), rows[:300].ravel())


def applications(module: Any, path: str, timed: Timer) -> None:
    rng = np.random.default_rng(5)

    fields, shape, box = rng.random((16, 256, 16, 16, 16), np.float32), [64, 128, 128], [16] * 3
    starts = (16 * np.array(list(np.ndindex(4, 8, 8)))).tolist()
    with timed("Write as WarpX: 16 fields of 256 boxes"), module.Stream(path, "w") as stream:
        for field, boxes in enumerate(fields):
            for start, cells in zip(starts, boxes, strict=True):
                stream.write(f"fields/{field}", cells, shape, start, box)
    with timed("Read those fields"), module.FileReader(path) as stream:
        found = [stream.read(f"fields/{field}") for field in range(16)]
    tiled = fields.reshape(16, 4, 8, 8, *box).transpose(0, 1, 4, 2, 5, 3, 6)
    assert np.array_equal(np.ravel(found), tiled.ravel())

    meshes = rng.random((200, 8, 32, 32), np.float32)
    workload = "Write as openPMD: 200 groups of 8 arrays and 30 attributes"
    with timed(workload), module.Stream(path, "w") as stream:
        for step, _ in enumerate(stream.steps(200)):
            for number, mesh in enumerate(meshes[step]):
                stream.write(f"/data/{step}/meshes/{number}", mesh, [32, 32], [0, 0], [32, 32])
            for number in range(30):
                stream.write_attribute(f"/data/{step}/{number}", number / 2)
    with timed("Read each array of those groups"), module.FileReader(path) as stream:
        found = [stream.read(f"/data/{n // 8}/meshes/{n % 8}") for n in range(1600)]
    assert np.array_equal(np.ravel(found), meshes.ravel())

    parts, blocks = rng.random((3, 500, 3), np.float32), [(f"f{n // 3}", n % 3) for n in range(21)]
    workload = "Write as DOLFINx: 1,000 steps of 7 local arrays of 3 blocks"
    with timed(workload), module.Stream(path, "w") as stream:
        for _ in stream.steps(1000):
            for name, part in blocks:
                stream.write(name, parts[part], [], [], [500, 3])
    with timed("Read those steps"), module.Stream(path, "r") as stream:
        for _ in stream.steps():
            found = [stream.read(name, block_id=part) for name, part in blocks]
    assert np.array_equal(found, np.tile(parts, (7, 1, 1)))


def mpi(module: Any, path: str, timed: Timer) -> None:
    comm = import_module("mpi4py.MPI").COMM_WORLD
    path, rank, ranks = comm.bcast(path), comm.rank, comm.size

    @contextmanager
    def together(workload: str, mode: str) -> Iterator[Any]:
        comm.Barrier()
        with timed(f"{workload}, on {ranks} ranks"):
            with module.Stream(path, mode, comm) as stream:
                yield stream
            comm.Barrier()

    count = [128, 512, 512]
    slab = np.random.default_rng(rank).random(count, np.float32)
    start, buffer = [128 * rank, 0, 0], np.ones_like(slab)
    with together("Write a block of 128 MiB each", "w") as stream:
        stream.write("a", slab, [128 * ranks, 512, 512], start, count)
    with together("Read those into buffers", "rra") as stream:
        stream.read_in_buffer("a", buffer, start, count)
    assert np.array_equal(buffer, slab)

    names, rows = [f"v{n}" for n in range(20)], np.arange(200 * ranks * 64.0).reshape(200, -1, 64)
    with together("Write 20 small arrays in each of 200 steps", "w") as stream:
        for step, _ in enumerate(stream.steps(200)):
            for name in names:
                stream.write(name, rows[step, rank], [64 * ranks], [64 * rank], [64])
    with together("Read all of them step by step", "r") as stream:
        found = [stream.read(name) for _ in stream.steps() for name in names]
    assert np.array_equal(np.ravel(found), rows.repeat(20, axis=0).ravel())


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


#: With each, how many times as fast as `adios2` its rows must be.
GROUPS = {
    "large": (large, 2),
    "loops": (loops, 2),
    "calls": (calls, 2),
    "applications": (applications, 2),
    "mpi": (mpi, 2),
    "gpu": (gpu, 1),
}


def measure(group: str, rounds: int) -> dict[str, dict[str, list[tuple[float, float]]]]:
    """For each workload and package, the seconds of each round on the clock and on a processor."""
    samples: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(
        lambda: defaultdict(list)
    )

    @contextmanager
    def timed(package: str, workload: str) -> Iterator[None]:
        clock, cpu = time.perf_counter(), time.process_time()
        yield
        samples[workload][package].append((time.perf_counter() - clock, time.process_time() - cpu))

    for package in list(filter(find_spec, ["adios2", "bp5"])) * rounds:
        with tempfile.TemporaryDirectory() as folder:
            GROUPS[group][0](import_module(package), f"{folder}/run.bp", partial(timed, package))
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("groups", nargs="*", default=["large", "loops", "calls", "applications"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not set(options.groups) <= GROUPS.keys() or options.rounds < 1:
        parser.error(f"the groups are {', '.join(GROUPS)}, and there is at least one round")

    lines = ["| Workload | `bp5` | `adios2` | Ratio | Of CPU time |", "| --- |" + " ---: |" * 4]
    misses = []
    for group in options.groups:
        for workload, samples in measure(group, options.rounds).items():
            (ours, our_cpu), (theirs, their_cpu) = (
                1e3 * np.median(samples[package] or [(np.nan, np.nan)], axis=0)
                for package in ("bp5", "adios2")
            )
            ratios = f"{theirs / ours:.1f}× | {their_cpu / our_cpu:.1f}×"
            lines.append(f"| {workload} | {ours:.1f} ms | {theirs:.1f} ms | {ratios} |")
            if theirs / ours < (floor := GROUPS[group][1]):
                misses.append(f"missed: {workload}: less than {floor} times the speed of adios2")
    if "mpi" not in options.groups or import_module("mpi4py.MPI").COMM_WORLD.rank == 0:
        print(*lines, *misses, sep="\n")
        sys.exit(bool(misses))


if __name__ == "__main__":
    main()
