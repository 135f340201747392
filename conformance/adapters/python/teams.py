"""The ranks of a writer: one in this process, or several under MPI."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import tempfile
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Protocol

from buffers import Buffers
from library import Library
from rank import Rank
from wire import Json

# How long the other ranks get to leave a collective call in which one has failed.
GRACE_SECONDS = 1.0


class Team(Protocol):
    def call(self, method: str, *arguments: Json, rank: int | None = None) -> None:
        """Call a method of `Rank` on one rank, or on all of them at once."""


class Solo:
    def __init__(self, library: Library, buffers: Buffers) -> None:
        self.rank = Rank(library, buffers)

    def call(self, method: str, *arguments: Json, rank: int | None = None) -> None:
        getattr(self.rank, method)(*arguments)


class MpiJob:
    """Ranks take their orders over sockets, since a rank that waits inside MPI spins."""

    def __init__(self, library: Library, buffers: Buffers, size: int) -> None:
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
            address = str(Path(folder, "ranks"))
            listener.bind(address)
            listener.listen(size)
            program = [sys.executable, str(Path(__file__).with_name("rank.py")), address]
            launcher = [str(library.mpiexec), "-n", str(size)]
            self.process = subprocess.Popen(launcher + program, stdin=subprocess.DEVNULL)
            arrivals = [self.accept(listener) for _ in range(size)]
        self.ranks = sorted(arrivals, key=Connection.recv)
        for rank in self.ranks:
            rank.send((library.name, buffers.host, buffers.device))

    def accept(self, listener: socket.socket) -> Connection:
        while not wait([listener], timeout=0.1):
            if self.process.poll() is not None:
                raise RuntimeError(f"the MPI launcher ended with status {self.process.returncode}")
        return Connection(listener.accept()[0].detach())

    def call(self, method: str, *arguments: Json, rank: int | None = None) -> None:
        busy = [link for index, link in enumerate(self.ranks) if rank in (None, index)]
        for link in busy:
            link.send((method, *arguments))
        errors: list[Exception] = []
        while busy and (ready := wait(busy, GRACE_SECONDS if errors else None)):
            for link in [link for link in busy if link in ready]:
                busy.remove(link)
                errors += filter(None, [self.outcome(link)])
        # Ranks that disagree about a collective call would wait for each other in the next.
        if busy or (rank is None and 0 < len(errors) < len(self.ranks)):
            self.process.terminate()
            self.process.wait()
            self.ranks = []
        if errors:
            raise errors[0]

    def outcome(self, link: Connection) -> Exception | None:
        try:
            error: Exception | None = link.recv()
        except (EOFError, ConnectionError):
            # A rank died in the library. The runner must see that as the crash that it is.
            print("a rank died", file=sys.stderr, flush=True)
            self.process.terminate()
            os._exit(1)
        return error

    def stop(self) -> None:
        for link in self.ranks:
            link.send(None)
        self.process.wait()
