"""Run under mpiexec: whichever rank fails, and however, all raise and the earlier step stays."""

import sys
from pathlib import Path

import bp5
import numpy as np
from mpi4py import MPI

comm, folder = MPI.COMM_WORLD, Path(sys.argv[1])


def put(stream, dtype="f8", start=comm.rank):
    stream.write("a", np.ones(1, dtype), [comm.size], [start], [1])


def bad_block(stream, is_culprit):
    put(stream, start=2**64 - 1 if is_culprit else comm.rank)


def own_exception(stream, is_culprit):
    put(stream)
    if is_culprit:
        raise KeyError("not the library's")


def disagreement(stream, is_culprit):
    stream.write("b", np.ones(1, "f4" if is_culprit else "f8"), [comm.size], [comm.rank], [1])


def early_close(stream, is_culprit):
    if is_culprit:
        stream.close()


def expect(cause, action, *arguments):
    try:
        action(*arguments)
    except (bp5.Error, KeyError, TypeError, ValueError) as error:
        assert cause in str(error), f"rank {comm.rank}: {error!r}"
    else:
        raise AssertionError(f"rank {comm.rank} saw no {cause!r}")
    comm.barrier()


def two_steps(stream, mishap, culprit):
    for step, _ in enumerate(stream.steps(2)):
        mishap(stream, comm.rank == culprit) if step else put(stream)


def within_with(path, mishap, culprit):
    with bp5.Stream(path, "w", comm) as stream:
        two_steps(stream, mishap, culprit)


def late_attribute(path):
    with bp5.Stream(path, "w", comm) as stream:
        for _ in stream.steps(1):
            put(stream)
        if comm.rank == 1:
            stream.write_attribute("late", 1)


for culprit in (0, comm.size - 1):
    for mishap, cause in [
        (bad_block, "does not lie inside"),
        (own_exception, "not the library's"),
        (disagreement, "cannot become"),
        (early_close, "while others closed"),
    ]:
        path = folder / f"{mishap.__name__}-{culprit}.bp"
        expect(cause, within_with, path, mishap, culprit)
        assert bp5.FileReader(path).read("a").tolist() == [1] * comm.size
        assert bp5.FileReader(path).num_steps() == 1
    # The stream stays open while the culprit goes on to other collective calls.
    stream = bp5.Stream(folder / f"bare-{culprit}.bp", "w", comm)
    expect("does not lie inside", two_steps, stream, bad_block, culprit)

expect("['late']", late_attribute, folder / "late.bp")
expect("PathLike", bp5.Stream, None if comm.rank == 1 else folder / "no-path.bp", "w", comm)
expect("cannot", bp5.Stream, Path(__file__) / "below-a-file.bp", "w", comm)

# One rank alone has something for the last step, and the others add to it later.
with bp5.Stream(folder / "uneven.bp", "w", comm) as stream:
    if comm.rank == 1:
        put(stream)
with bp5.Stream(folder / "uneven.bp", "a", comm) as stream:
    put(stream)
found = bp5.FileReader(folder / "uneven.bp").read("a", step_selection=[0, 2])
assert found.tolist() == [0, 1, 0, 1, 1, 1]

# A rank that simply ends must not leave the others waiting either.
stream = bp5.Stream(folder / "deserted.bp", "w", comm)
if comm.rank != 1:
    try:
        stream.close()
    except bp5.Error as error:
        print(error)
