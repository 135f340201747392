"""One rank of a writer. Run as a program, it is one process of an MPI job."""

from __future__ import annotations

import sys
from importlib import import_module
from multiprocessing.connection import Client
from typing import Any

from buffers import Buffers
from library import Library
from wire import Json, Refused, decode, library_call


class Rank:
    """Makes one rank's calls to the library."""

    def __init__(self, library: Library, buffers: Buffers, comm: Any = None) -> None:
        self.library, self.buffers, self.comm = library, buffers, comm
        self.stream: Any = None

    def open(self, request: Json) -> None:
        mode, parameters = "a" if request["append"] else "w", engine_parameters(request)
        with library_call():
            self.stream = self.library.open(request["path"], mode, parameters, self.comm)

    def begin_step(self) -> None:
        with library_call():
            self.stream.begin_step()

    def attribute(self, attribute: Json) -> None:
        value = decode(attribute["value"])
        with library_call():
            self.stream.write_attribute(attribute["name"], value)

    def put(self, put: Json) -> None:
        buffer = put["buffer"]
        is_string = buffer["array"]["type"] == "string"
        content = decode(buffer["array"]) if is_string else self.buffers.allocate(buffer).view
        place, operations = (self.shape(put), put.get("start", []), put["count"]), None
        if operator := put["operator"]:
            setting = {"accuracy": repr(operator["accuracy"])} if operator["accuracy"] else {}
            if operator["name"] == "png":
                setting = {"color_type": "PNG_COLOR_TYPE_GRAY"}
            operations = [(operator["name"], setting)]
        with library_call():
            self.stream.write(put["variable"], content, *place, operations=operations)

    def shape(self, put: Json) -> list[int]:
        marks = self.library.constants
        if put["kind"] == "local-value":
            return [marks.LocalValueDim]
        if put["kind"] == "joined-array":
            return [marks.JoinedDim if i == put["axis"] else n for i, n in enumerate(put["count"])]
        return list(put.get("shape", []))

    def flush(self) -> None:
        with library_call():
            self.stream.engine.perform_data_write()

    def end_step(self) -> None:
        with library_call():
            self.stream.end_step()

    def close(self) -> None:
        stream, self.stream = self.stream, None
        if stream is not None:
            with library_call():
                stream.close()


def engine_parameters(request: Json) -> dict[str, str]:
    settings = {
        "AppendAfterSteps": request["keep_steps"],
        "NumAggregators": request["data_files"],
        "NumSubFiles": request["data_files"],
        "StatsLevel": None if request["statistics"] else 0,
        "FlattenSteps": "on" if request["flatten"] else None,
        **request["parameters"],
    }
    return {name: str(value) for name, value in settings.items() if value is not None}


def serve(address: str) -> None:
    """Make the calls that arrive on a socket, and answer each with its exception or `None`."""
    comm = import_module("mpi4py.MPI").COMM_WORLD
    with Client(address) as adapter:
        adapter.send(comm.rank)
        module, host, device = adapter.recv()
        rank = Rank(Library(module, None), Buffers(host, device), comm)
        while call := adapter.recv():
            try:
                adapter.send(getattr(rank, call[0])(*call[1:]))
            except Refused as refusal:
                adapter.send(refusal)
            except Exception as bug:  # noqa: BLE001
                adapter.send(RuntimeError(f"rank {comm.rank}: {bug!r}"))


if __name__ == "__main__":
    serve(sys.argv[1])
