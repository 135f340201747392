"""The two classes that scripts open."""

import enum
import os
import warnings
from collections.abc import Sequence
from types import TracebackType
from typing import Any, Literal, Self

from ._reading import Reading, blocks, min_max
from ._variable import Variable
from ._writing import Operations, Writing


class StepStatus(enum.Enum):
    """The outcome of `Stream.begin_step`."""

    OK = 0
    NotReady = 1
    EndOfStream = 2
    OtherError = 3


class Stream:
    """A dataset, opened to write ("w"), append ("a"), read by step ("r") or at random ("rra").

    With an mpi4py communicator, a writer's opening, `end_step` and `close` are collective.
    Readers need no agreement, so each rank reads on its own.
    """

    def __init__(
        self, path: str | os.PathLike[str], mode: Literal["w", "a", "r", "rra"], comm: Any = None
    ) -> None:
        self._state: Writing | Reading | None = None
        self._path, self._mode = path, mode
        self._index, self._status = -1, StepStatus.EndOfStream
        self._loop_steps, self._loop_timeout = 0, -1.0
        if mode in ("w", "a"):
            self._state = Writing(self._path, mode == "a", comm)
        elif mode in ("r", "rra"):
            self._state = Reading(os.fspath(path), mode == "rra")
        else:
            raise ValueError(f'the mode {mode!r} is not "w", "a", "r" or "rra"')

    def __repr__(self) -> str:
        return f"<bp5.Stream {str(self._path)!r}, mode {self._mode!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        """Close the stream. After an exception, an unfinished step is left out."""
        is_success = error is None or (isinstance(error, SystemExit) and not error.code)
        if error and not is_success and isinstance(self._state, Writing):
            state, self._state = self._state, None
            state.team.abandon(error)
        self.close()

    def close(self) -> None:
        """End the step being written, if any, and close. Closing again does nothing."""
        state, self._state = self._state, None
        if isinstance(state, Writing):
            state.close()

    def __del__(self) -> None:
        state = getattr(self, "_state", None)
        if isinstance(state, Writing) and (state.has_variables or state.unstored):
            message = f"{self!r} was never closed, so its unfinished step is not stored"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    # Steps

    def begin_step(self, *, timeout: float = -1.0) -> StepStatus:
        """Begin the next step. A reader waits for a live writer only if given a `timeout`."""
        state = self._open()
        if self._mode == "rra":
            raise RuntimeError('the mode "rra" has no current step; pass step_selection to read()')
        if state.is_in_step if isinstance(state, Writing) else state.step:
            return StepStatus.OtherError
        if isinstance(state, Writing):
            state.is_in_step = True
        elif not state.begin_step(timeout):
            return StepStatus.EndOfStream if state.reader.is_closed() else StepStatus.NotReady
        return StepStatus.OK

    def end_step(self) -> None:
        """Commit the step being written, or leave the one being read."""
        self._open().end_step()

    def steps(self, num_steps: int = 0, *, timeout: float = -1.0) -> Self:
        """Loop over `num_steps` steps, beginning and ending each. A reader's default is all."""
        if isinstance(self._open(), Writing) and num_steps <= 0:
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
            message = (
                f"the writer of {str(self._path)!r} has not closed it; it is slow, or was killed"
            )
            warnings.warn(f"{message}. steps(timeout=...) waits", RuntimeWarning, stacklevel=2)
        if self._status is not StepStatus.OK:
            raise StopIteration
        self._index += 1
        return self

    def current_step(self) -> int:
        """The number of the current step in the dataset."""
        state = self._open()
        return state.step if isinstance(state, Writing) else max(state.steps_begun - 1, 0)

    def loop_index(self) -> int:
        """The counter of the current loop over steps."""
        return self._index

    def step_status(self) -> StepStatus:
        """The outcome of the loop's last attempt to begin a step."""
        return self._status

    def num_steps(self) -> int:
        """How many steps the reader knows of."""
        return self._reading().reader.step_count()

    # Writing

    def write(
        self,
        name: str,
        content: Any,
        shape: Sequence[int] = (),
        start: Sequence[int] = (),
        count: Sequence[int] = (),
        operations: Operations | None = None,
    ) -> None:
        """Write a value, a string, or the elements of an array on the host or a GPU.

        The array is the block of `count` at `start` in `shape`. With none of these it is a whole
        global array, and with only `count` a block of a local one.
        """
        self._writing().write(name, content, (shape, start, count), operations)

    def write_attribute(
        self, name: str, content: Any, variable_name: str = "", separator: str = "/"
    ) -> None:
        """Set an attribute from the current or next step on: numbers or strings, one or a list."""
        self._writing().write_attribute(_prefix(variable_name, separator) + name, content)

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
        return self._select(name, start, count, block_id, step_selection)._read()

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
        variable = self._select(name, start, count, block_id, step_selection)
        variable._read_into(buffer, variable._selected())

    def read_complete(self) -> None:
        """Do nothing, since a read is complete when it returns, deferred or not."""

    def read_attribute(self, name: str, variable_name: str = "", separator: str = "/") -> Any:
        """A number, a NumPy array, a string or a list of strings; `KeyError` if there is none."""
        return self._reading().attributes()[_prefix(variable_name, separator) + name].content()

    read_attribute_string = read_attribute

    def inquire_variable(self, name: str) -> Variable | None:
        """The variable of this name, if there is one."""
        return self._reading().variable(name)

    def available_variables(self) -> dict[str, dict[str, str]]:
        """Each variable's Type, Shape, SingleValue, AvailableStepsCount, and Min and Max if known."""
        return self._reading().variables()

    def available_attributes(
        self, varname: str = "", separator: str = "/"
    ) -> dict[str, dict[str, str]]:
        """The Type, Elements and Value of each attribute, or of those of one variable."""
        prefix = _prefix(varname, separator)
        return {
            name.removeprefix(prefix): attribute.facts()
            for name, attribute in self._reading().attributes().items()
            if name.startswith(prefix)
        }

    def all_blocks_info(self, name: str) -> list[list[dict[str, str]]]:
        """The blocks of each of a variable's steps; in the mode "r", of the current step only."""
        variable = self._select(name)
        return [blocks(variable._at(step)) for step in range(variable.steps())]

    def minmax(self, name: str, step: int | None = None) -> tuple[Any, Any]:
        """The least and greatest element in one step or all, or twice `None` if unknown."""
        variable = self.inquire_variable(name)
        if variable is None:
            return None, None
        steps = range(variable.steps()) if step is None else [step]
        return min_max([variable._at(step) for step in steps])

    def _select(
        self,
        name: str | Variable,
        start: Sequence[int] = (),
        count: Sequence[int] = (),
        block_id: int | None = None,
        step_selection: Sequence[int] | None = None,
    ) -> Variable:
        reading = self._reading()
        variable = reading.variable(name.name() if isinstance(name, Variable) else name)
        if variable is None:
            is_between = not reading.is_random_access and reading.step is None
            advice = '; begin a step, or open with the mode "rra"' if is_between else ""
            raise ValueError(f"there is no variable {name!r}{advice}")
        if isinstance(name, Variable):
            variable._selection = name._selection
        if len(start) or len(count):
            variable.set_selection([start, count])
        if block_id is not None:
            variable.set_block_selection(block_id)
        if step_selection is not None:
            variable.set_step_selection(step_selection)
        return variable

    def _open(self) -> Writing | Reading:
        if self._state is None:
            raise ValueError("the stream is closed")
        return self._state

    def _writing(self) -> Writing:
        if isinstance(state := self._open(), Writing):
            return state
        raise RuntimeError(f"a stream in the mode {self._mode!r} cannot write")

    def _reading(self) -> Reading:
        if isinstance(state := self._open(), Reading):
            return state
        raise RuntimeError(f"a stream in the mode {self._mode!r} cannot read")


class FileReader(Stream):
    """A stream in the mode "rra"."""

    def __init__(self, path: str | os.PathLike[str], comm: Any = None) -> None:
        super().__init__(path, "rra", comm)


def _prefix(variable_name: str, separator: str) -> str:
    return variable_name + separator if variable_name else ""
