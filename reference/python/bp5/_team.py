"""Commits steps for one process, or for the ranks of an MPI communicator."""

import atexit
import os
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from os import PathLike
from typing import Any

from bp5._native import Coordinator, Error, Writer
from bp5._parameters import Options

StrPath = str | PathLike[str]

NOTE_BYTES = 512
#: How long a rank that dies of an exception waits for the others to hear of it.
GRACE_SECONDS = 10

#: The requests and buffers of notes that a failed rank did not wait for.
_unfinished: list[tuple[list[Any], object]] = []
_open: "weakref.WeakSet[Ranks]" = weakref.WeakSet()


class Alone:
    def __init__(self, path: StrPath, options: Options) -> None:
        self.writer = Writer.open(path, options)

    def end_step(self) -> None:
        self.writer.end_step()

    def close(self, has_last_step: bool, check: Callable[[], None]) -> None:
        try:
            if has_last_step:
                self.end_step()
            else:
                check()
        finally:
            self.writer.close()

    def refused(self, error: BaseException) -> None:
        """The step is as it was, and the caller may go on."""

    def abandon(self, error: BaseException) -> None:
        with suppress(Error):
            self.writer.close()


class Ranks:
    """Each rank writes its own data file, and rank 0 commits the metadata that it gathers.

    Before each blocking exchange, all ranks say whether they have failed. One that has says so at
    once and waits for nobody. The others raise when they next end a step or close.
    """

    def __init__(self, path: StrPath, options: Options, comm: Any) -> None:
        self.comm, self.coordinator = None, None
        self.failure = "the stream is closed"
        self.comm = comm.Dup()
        _open.add(self)
        with self.together():
            if comm.rank == 0:
                self.coordinator = Coordinator(path, options, comm.size)
        with self.together():
            self.writer = Writer.join(path, options, comm.size, comm.rank)

    def end_step(self) -> None:
        self.commit(is_closing=False, has_step=True)

    def close(self, has_last_step: bool, check: Callable[[], None]) -> None:
        committed = self.commit(is_closing=True, has_step=has_last_step)
        with self.together():
            self.writer.close()
        with self.together():
            if self.coordinator:
                self.coordinator.close()
            if not committed:
                check()
        self.leave()

    def commit(self, is_closing: bool, has_step: bool) -> bool:
        """Commit a step if any rank has one, and say whether that was so."""
        with self.together() as comm:
            part = self.writer.end_step()
        shares = comm.gather((is_closing, has_step, part))
        has_step = comm.bcast(shares and any(share[1] for share in shares))
        with self.together():
            if self.coordinator and any(share[0] != is_closing for share in shares):
                raise Error("some ranks ended a step while others closed the stream")
            if self.coordinator and has_step:
                self.coordinator.commit([share[2] for share in shares])
        return bool(has_step)

    @contextmanager
    def together(self) -> Iterator[Any]:
        """Run the body on every rank. If it fails on one, raise on all."""
        if self.comm is None:
            raise Error(self.failure)
        try:
            yield self.comm
        except BaseException as error:
            self.abandon(error)
            raise
        if failure := self.exchange(""):
            self.failure = failure
            self.leave()
            raise Error(failure)

    def exchange(self, failure: str) -> str:
        """Tell rank 0 of a failure or of none, and hear of the first."""
        comm: Any = self.comm
        note = bytearray(failure.encode(errors="replace")[:NOTE_BYTES].ljust(NOTE_BYTES, b"\0"))
        notes = bytearray(NOTE_BYTES * comm.size) if comm.rank == 0 else None
        gathering, verdict = comm.Igather(note, notes), note.copy()
        if notes and not failure:
            gathering.Wait()
            verdict = notes.lstrip(b"\0")[:NOTE_BYTES].ljust(NOTE_BYTES, b"\0")
        requests = [gathering, comm.Ibcast(verdict)]
        if failure:
            _unfinished.append((requests, (note, notes, verdict)))
            return failure
        gathering.Waitall(requests)
        return verdict.rstrip(b"\0").decode(errors="replace")

    def abandon(self, error: BaseException) -> None:
        if self.comm is not None and not _is_finalized():
            failure = f"rank {self.comm.rank} failed: {type(error).__name__}: {error}"
            self.failure = self.exchange(failure)
            self.leave()

    #: The step would lack this rank's block, and the others could not know.
    refused = abandon

    def leave(self) -> None:
        comm: Any = self.comm
        self.comm = None
        comm.Free()
        if self.coordinator:
            with suppress(Error):
                self.coordinator.close()

    def __del__(self) -> None:
        self.abandon(Error("it did not close the stream"))


def _is_finalized() -> bool:
    return bool(import_module("mpi4py.MPI").Is_finalized())


def _after_fork() -> None:
    """A child is no rank, and must not speak for its parent."""
    for ranks in _open:
        ranks.comm = None
    _unfinished.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@atexit.register
def _before_mpi_ends() -> None:
    for ranks in list(_open):
        ranks.abandon(Error("it ended without closing the stream"))
    # The others may be in a call of their own that needs this rank, and never come to listen.
    deadline = time.monotonic() + GRACE_SECONDS
    for requests, _buffers in _unfinished:
        while not _is_finalized() and not requests[0].Testall(requests):
            if hasattr(sys, "last_value") and time.monotonic() > deadline:
                import_module("mpi4py.MPI").COMM_WORLD.Abort(1)
            time.sleep(0.005)
