"""What differs between the two packages: how a stream opens, and what can be asked of it."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

from wire import Json

MAX_RANKS = 8
DATA = ["complex", "strings", "local-arrays", "local-values", "joined-arrays", "attributes"]
WRITING = ["append", "empty-attributes"]
READING = ["blocks", "flatten", "step-access", "random-access", "live", "step-ranges"]
BUFFERS = ["buffers", "typed-buffers"]
# ADIOS2 reaches these through its IO and Engine objects.
ENGINE = ["flush", "append-after", "no-statistics", "flatten", "parameters"]
OPERATORS = ["bzip2", "blosc", "png", "zfp"]


class Library:
    """The package under test."""

    def __init__(self, name: str, mpiexec: str | None) -> None:
        self.name, self.mpiexec = name, mpiexec
        self.module = import_module(name)
        self.is_adios2 = name == "adios2"
        if not hasattr(self.module, "Stream"):
            sys.exit(f"this {name} has no class Stream, which came with ADIOS2 2.10")
        # ADIOS2 2.10 has its constants only here.
        self.constants = self.module.bindings if self.is_adios2 else self.module

    def greeting(self, name: str | None, memory: list[str]) -> Json:
        version = self.module.__version__
        family = f"adios2-{'.'.join(version.split('.')[:2])}" if self.is_adios2 else "reference"
        writing, reading = DATA + WRITING + memory, DATA + READING + BUFFERS + memory
        if self.is_adios2:
            operators = [operator for operator in OPERATORS if self.has_operator(operator)]
            writing += ENGINE + operators
            # Statistics are left out: this API gives them only as rounded text.
            reading += operators
            writing, reading = self.narrowed(writing, reading)
        else:
            writing += ["bzip2", "modified-attributes"]
            reading += ["statistics", *OPERATORS]
        return {
            "protocol": 1,
            "name": name or f"{family}-{'mpi' if self.mpiexec else 'python'}",
            "version": version,
            "writer": {"max_ranks": MAX_RANKS if self.mpiexec else 1, "features": writing},
            "reader": {"features": reading},
        }

    def narrowed(self, writing: list[str], reading: list[str]) -> tuple[list[str], list[str]]:
        """Leave out what an older release of ADIOS2, or a build without CUDA, cannot be asked."""
        if "cuda" in writing and not hasattr(self.constants, "MemorySpace"):
            writing.remove("cuda")
            reading.remove("cuda")
        if not hasattr(self.constants, "JoinedDim"):
            writing.remove("joined-arrays")
        if not hasattr(self.module.Stream, "read_in_buffer"):
            reading = [feature for feature in reading if feature not in BUFFERS]
        # Python has no memory selections, and before 2.12 writes only contiguous arrays.
        if self.module.__version__.startswith(("2.10.", "2.11.")):
            writing.remove("ghost-cells")
        if self.module.__version__.split(".")[:3] == ["2", "10", "0"]:
            writing.remove("flatten")
            reading.remove("flatten")
        return writing, reading

    def has_operator(self, name: str) -> bool:
        try:
            self.module.Adios().define_operator(name, name)
        except (ValueError, RuntimeError):
            return False
        return True

    def open(self, path: str, mode: str, parameters: dict[str, str], comm: Any = None) -> Any:
        if not self.is_adios2:
            return self.module.Stream(path, mode, comm)
        io = self.module.Adios(comm=comm).declare_io("conformance")
        io.set_engine("BP5")
        io.set_parameters(parameters)
        return self.module.Stream(io, path, mode, comm)
