"""The class that most scripts open."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, Literal, Self, overload

from bp5._constants import Mode, StepStatus
from bp5._reading import Facts, min_max
from bp5._writing import Operations
from bp5.adios import Adios
from bp5.attribute import Attribute
from bp5.engine import Engine
from bp5.io import IO
from bp5.variable import Variable

StrPath = str | os.PathLike[str]
ModeName = Literal["w", "a", "r", "rra"]
MODES = {"w": Mode.Write, "a": Mode.Append, "r": Mode.Read, "rra": Mode.ReadRandomAccess}


class Stream:
    """A dataset, opened to write ("w"), append ("a"), read by step ("r") or at random ("rra").

    With an mpi4py communicator, a writer's opening, `end_step` and `close` are collective.
    Readers need no agreement, so each rank reads on its own. Threads may share a stream, and a
    reader can be pickled.
    """

    @overload
    def __init__(self, path: StrPath, mode: ModeName, comm: Any = None) -> None: ...
    @overload
    def __init__(self, io: IO, /, path: StrPath, mode: ModeName, comm: Any = None) -> None: ...

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        io, rest = split_io(arguments)
        self._start(io, *rest, **keywords)

    def _start(self, io: IO, path: StrPath, mode: ModeName, comm: Any = None) -> None:
        if mode not in MODES:
            raise ValueError(f'the mode {mode!r} is not "w", "a", "r" or "rra"')
        self._io, self._engine, self._mode = io, io.open(path, MODES[mode], comm), mode
        self._index, self._status = -1, StepStatus.EndOfStream
        self._loop_steps, self._loop_timeout = 0, -1.0

    def __repr__(self) -> str:
        return f"<bp5.Stream {self._engine._name!r}, mode {self._mode!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Close the stream. After an exception, an unfinished step is left out."""
        self._engine.__exit__(kind, error, traceback)

    def close(self) -> None:
        """End the step being written, if any, and close. Closing again does nothing."""
        self._engine.close()

    @property
    def mode(self) -> Mode:
        """How the dataset was opened."""
        return MODES[self._mode]

    @property
    def adios(self) -> Adios:
        """The object that declared `io`."""
        return self._io.adios()

    @property
    def io(self) -> IO:
        """The definitions and parameters."""
        return self._io

    @property
    def engine(self) -> Engine:
        """The dataset, for puts and gets."""
        return self._engine

    # Steps

    def begin_step(self, *, timeout: float = -1.0) -> StepStatus:
        """Begin the next step. A reader waits for a live writer only if given a `timeout`."""
        return self._engine.begin_step(None, timeout)

    def end_step(self) -> None:
        """Commit the step being written, or leave the one being read."""
        self._engine.end_step()

    def steps(self, num_steps: int = 0, *, timeout: float = -1.0) -> Self:
        """Loop over `num_steps` steps, beginning and ending each. A reader's default is all."""
        self._engine._open()
        if self._mode in ("w", "a") and num_steps <= 0:
            raise RuntimeError("a writer's steps() needs the number of steps")
        self._index, self._loop_steps, self._loop_timeout = -1, num_steps, timeout
        return self

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Self:
        if self._status is StepStatus.OK:
            self._status = StepStatus.EndOfStream
            self.end_step()
        if 0 < self._loop_steps == self._index + 1:
            raise StopIteration
        self._status = self.begin_step(timeout=self._loop_timeout)
        if self._status is StepStatus.OtherError:
            raise RuntimeError("a loop over steps cannot begin within a step")
        if self._status is StepStatus.NotReady:
            writer = f"the writer of {self._engine._name!r} has not closed it"
            message = f"{writer}; it is slow, or was killed. steps(timeout=...) waits"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        if self._status is not StepStatus.OK:
            raise StopIteration
        self._index += 1
        return self

    def current_step(self) -> int:
        """The number of the current step in the dataset."""
        return self._engine.current_step()

    def loop_index(self) -> int:
        """The counter of the current loop over steps."""
        return self._index

    def step_status(self) -> StepStatus:
        """The outcome of the loop's last attempt to begin a step."""
        return self._status

    def num_steps(self) -> int:
        """How many steps the reader knows of."""
        return self._engine._reading().reader.step_count()

    # Writing

    def define_variable(self, name: str) -> Variable:
        """Define a string. `io.define_variable` defines the other types."""
        return self._io.define_variable(name)

    def write(
        self,
        name: str | Variable,
        content: Any,
        shape: Sequence[int] = (),
        start: Sequence[int] = (),
        count: Sequence[int] = (),
        operations: Operations | None = None,
    ) -> None:
        """Write a value, a string, or the elements of an array on the host or a GPU.

        The array is the block of `count` at `start` in `shape`. With none of these it is a whole
        global array, and with only `count` a block of a local one. A `Variable` has its own.
        """
        with self._engine._writing() as writing:
            if isinstance(name, str):
                variables, place = self._io._variables, (shape, start, count)
                variables[name] = writing.write(
                    name, variables.get(name), content, place, operations
                )
            elif len(shape) or len(start) or len(count) or operations:
                raise TypeError("a Variable has its own shape, start, count and operations")
            else:
                writing.put(name, content)

    def write_attribute(
        self, name: str, content: Any, variable_name: str = "", separator: str = "/"
    ) -> None:
        """Set an attribute from the current or next step on: numbers or strings, one or a list."""
        with self._engine._writing():
            self._io.define_attribute(name, content, variable_name, separator)

    # Reading

    def read(
        self,
        name: str | Variable,
        start: Sequence[int] = (),
        count: Sequence[int] = (),
        block_id: int | None = None,
        step_selection: Sequence[int] | None = None,
        defer_read: bool = False,
    ) -> Any:
        """Read into a new NumPy array, with any steps folded into its first axis, or a string."""
        return self._engine._select(name, start, count, block_id, step_selection)._read()

    def read_in_buffer(
        self,
        name: str | Variable,
        buffer: Any,
        start: Sequence[int] = (),
        count: Sequence[int] = (),
        block_id: int | None = None,
        step_selection: Sequence[int] | None = None,
        defer_read: bool = False,
    ) -> None:
        """Read into an array on the host or a GPU, of the selection's type and shape."""
        self._engine._select(name, start, count, block_id, step_selection)._read_into(buffer)

    def read_complete(self) -> None:
        """Do nothing, since a read is complete when it returns, deferred or not."""

    def read_attribute(self, name: str, variable_name: str = "", separator: str = "/") -> Any:
        """A number, a NumPy array, a string or a list of strings; `KeyError` if there is none."""
        attribute = self.inquire_attribute(name, variable_name, separator)
        if attribute is None:
            raise KeyError(name)
        return attribute.data()

    read_attribute_string = read_attribute

    def inquire_attribute(
        self, name: str, variable_name: str = "", separator: str = "/"
    ) -> Attribute | None:
        """The attribute of this name, if there is one."""
        return self._names().inquire_attribute(name, variable_name, separator)

    def inquire_variable(self, name: str) -> Variable | None:
        """The variable of this name, if there is one."""
        return self._names().inquire_variable(name)

    def available_variables(self) -> Facts:
        """Each variable's Type, Shape, SingleValue, AvailableStepsCount, and Min and Max if known."""
        return self._names().available_variables()

    def available_attributes(self, varname: str = "", separator: str = "/") -> Facts:
        """The Type, Elements and Value of each attribute, or of those of one variable."""
        return self._names().available_attributes(varname, separator)

    def all_blocks_info(self, name: str) -> list[list[dict[str, str]]]:
        """The blocks of each of a variable's steps; in the mode "r", of the current step only.

        As in ADIOS2, this begins a step if none is begun.
        """
        if self._mode == "r":
            self.begin_step()
        return self._engine.all_blocks_info(name)

    def minmax(
        self, name: str, step: int | None = None, block_info_list: object = None
    ) -> tuple[Any, Any]:
        """The least and greatest element in one step or all, or twice `None` if unknown."""
        variable = self._engine._reading().variable(name)
        if variable is None:
            return None, None
        steps = range(variable.steps()) if step is None else [step]
        return min_max([variable._at(step) for step in steps])

    def _names(self) -> IO:
        """The `IO`, listing this stream's names even if it has opened another reader since."""
        self._engine._open()
        if self._mode in ("r", "rra"):
            self._io._reader = self._engine
        return self._io


def split_io(arguments: Sequence[Any]) -> tuple[IO, Sequence[Any]]:
    """The `IO` that may come first, or else a new one, and the other arguments."""
    if arguments and isinstance(arguments[0], IO):
        return arguments[0], arguments[1:]
    own = IO(Adios(), "stream")
    own._outlives_readers = False
    return own, arguments
