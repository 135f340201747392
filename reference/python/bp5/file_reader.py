"""Random access, by ADIOS2's calls or by lazy arrays."""

from typing import Any, overload

from bp5._lazy import LazyArray
from bp5.io import IO
from bp5.stream import Stream, StrPath, split_io


class FileReader(Stream):
    """A stream in the mode "rra". `reader[name]` is a `LazyArray`."""

    @overload
    def __init__(self, path: StrPath, comm: Any = None) -> None: ...
    @overload
    def __init__(self, io: IO, /, path: StrPath, comm: Any = None) -> None: ...

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        def start(io: IO, path: StrPath, comm: Any = None) -> None:
            self._start(io, path, "rra", comm)

        io, rest = split_io(arguments)
        start(io, *rest, **keywords)

    def __getitem__(self, name: str) -> LazyArray:
        """A variable, with its steps as the first axis; `KeyError` if there is none."""
        return LazyArray(self._engine._reading(), name)

    def __contains__(self, name: object) -> bool:
        return name in self._engine._reading().steps_of

    def keys(self) -> list[str]:
        """The names of the variables."""
        return list(self._engine._reading().steps_of)
