"""The root of ADIOS2's objects."""

import os
from collections.abc import Mapping
from typing import Any

from bp5.io import IO
from bp5.operator import Operator, wants_bzip2


class Adios:
    """Declares `IO`s, with an mpi4py communicator for their writers and settings from XML."""

    def __init__(self, config_file: Any = None, comm: Any = None) -> None:
        if not isinstance(config_file, str | os.PathLike | None):
            config_file, comm = None, config_file  # ADIOS2 takes a communicator first too.
        self._comm = comm
        self._ios: dict[str, IO] = {}
        self._operators: dict[str, Operator] = {}
        self._settings = _settings(config_file) if config_file else {}

    def declare_io(self, name: str) -> IO:
        """A new `IO`, with what the configuration file says of that name."""
        if name in self._ios:
            raise ValueError(f"the IO {name!r} is already declared")
        io = IO(self, name)
        for setting in self._settings.get(name, ()):
            kind = setting.get("type", "")
            parameters = {p.get("key", ""): p.get("value", "") for p in setting.iter("parameter")}
            if setting.tag == "engine":
                io.set_engine(kind)
                io.set_parameters(parameters)
            elif setting.tag == "transport":
                io.add_transport(kind, parameters)
            else:
                raise ValueError(f"<{setting.tag}> in the configuration of {name!r} is refused")
        self._ios[name] = io
        return io

    def at_io(self, name: str) -> IO:
        """An `IO` that has been declared."""
        if name not in self._ios:
            raise ValueError(f"the IO {name!r} is not declared")
        return self._ios[name]

    def remove_io(self, name: str) -> bool:
        """Forget an `IO`, and say whether there was one. What it has opened stays open."""
        return self._ios.pop(name, None) is not None

    def remove_all_ios(self) -> None:
        """Forget every `IO`."""
        self._ios.clear()

    def define_operator(
        self, name: str, kind: str, parameters: Mapping[str, object] | None = None
    ) -> Operator:
        """Name an operator of the kind "bzip2" or "null". No other is written."""
        if name in self._operators:
            raise ValueError(f"the operator {name!r} is already defined")
        operator = Operator(name, kind, parameters)
        wants_bzip2([operator])
        return self._operators.setdefault(name, operator)

    def inquire_operator(self, name: str) -> Operator | None:
        """The operator of this name, if there is one."""
        return self._operators.get(name)

    def flush_all(self) -> None:
        """Do nothing, as `Engine.flush` does."""


def _settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The element of each `IO` in a configuration file."""
    from xml.etree import ElementTree

    try:
        return {io.get("name", ""): io for io in ElementTree.parse(path).iter("io")}
    except ElementTree.ParseError as cause:
        raise ValueError(f"the configuration {os.fspath(path)!r} must be XML: {cause}") from None
