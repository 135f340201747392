"""ADIOS2's part in the campaign: it writes the runs, appends to datasets and reads them.

`peer.py` answers one JSON request to a line. `mpiexec peer.py RUNS` writes those runs.
"""

import json
import os
import signal
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import mpi4py
import numpy as np

mpi4py.rc.initialize = len(sys.argv) > 1

import adios2

PATIENCE_SECONDS = 120


def write(path: str, steps: int, files: int, blocks: int, statistics: bool, flushes: bool) -> None:
    """The same program as `Run::write` in src/runs.rs."""
    from mpi4py import MPI

    rank, ranks = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
    library = adios2.Adios(MPI.COMM_WORLD)
    io = library.declare_io("run")
    io.set_parameters({"NumAggregators": str(files), "StatsLevel": str(int(statistics))})
    with adios2.Stream(io, path, "w", MPI.COMM_WORLD) as stream:
        for step in range(steps):
            stream.begin_step()
            wave = np.sin(step + rank / 3 + np.arange(40) / 10)
            stream.write("mask", np.ones(3, np.int32), [3 * ranks], [3 * rank], [3])
            field = 300 + wave
            if step % 3 == 2:
                field[(7 * step + rank) % 40] = np.nan
            for block in range(rank * blocks, (rank + 1) * blocks):
                stream.write("field", field, [40 * ranks * blocks], [40 * block], [40])
            if flushes and step % 2 == 0:
                stream.engine.perform_data_write()
            particles = wave[: 1 + (step + rank) % 5 * 7].astype(np.float32)
            stream.write("particles", particles, [], [], [len(particles)])
            if rank == 0:
                stream.write("time", np.array(step + 0.5))
                stream.write_attribute(f"note {step}", "written")
            stream.end_step()


def append(path: str) -> list[str]:
    with adios2.Stream(path, "a") as stream:
        stream.begin_step()
        stream.write("appended", np.array([1.0, 2.0, 3.0]), [3], [0], [3])
        stream.end_step()
    return []


def read(path: str) -> list[str]:
    """A digest of each step, which is empty if the step has no variable."""
    digests = []
    with adios2.Stream(path, "r") as stream:
        while stream.begin_step(timeout=0.0) == adios2.bindings.StepStatus.OK:
            variables = sorted(stream.available_variables().items())
            digests.append(" ".join(digest(stream, name, facts) for name, facts in variables))
            stream.end_step()
    return digests


def digest(stream: Any, name: str, facts: dict[str, str]) -> str:
    if facts["Shape"] or facts["SingleValue"] == "true":
        pieces = [stream.read(name)]
    else:
        pieces = [stream.read(name, block_id=number) for number in filled_blocks(stream, name)]
    return f"{name}={zlib.crc32(b''.join(np.asarray(piece).tobytes() for piece in pieces)):08x}"


def filled_blocks(stream: Any, name: str) -> list[int]:
    """Not by `blocks_info`, which fails to make text of the minimum of an empty block of bytes."""
    variable, counts = stream.inquire_variable(name), list[list[int]]()
    with suppress(ValueError):
        while True:
            variable.set_block_selection(len(counts))
            counts.append(variable.count())
    return [number for number, count in enumerate(counts) if 0 not in count]


def apart(work: Callable[[str], list[str]], path: str) -> str:
    """Does the work in a child, since damage can make ADIOS2 crash or hang."""
    source, sink = os.pipe()
    if (child := os.fork()) == 0:
        signal.alarm(PATIENCE_SECONDS)
        for noisy in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), noisy)
        try:
            reply: dict[str, Any] = {"Ok": work(path)}
        except Exception as error:  # noqa: BLE001 (whatever ADIOS2 raises is its answer)
            reply = {"Err": str(error)[:300]}
        with open(sink, "w") as out:
            json.dump(reply, out)
        os._exit(0)
    os.close(sink)
    with open(source) as answer:
        text = answer.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return text if status == 0 else json.dumps({"Err": f"it ended with {status}"})


if len(sys.argv) > 1:
    for run in json.loads(sys.argv[1]):
        write(**run)
else:
    for line in sys.stdin:
        task, dataset = json.loads(line)
        print(apart({"read": read, "append": append}[task], dataset), flush=True)
