"""An open dataset, with ADIOS2's puts and gets."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn, Self

from bp5._constants import Mode, StepMode, StepStatus
from bp5._native import Error
from bp5._reading import Attributes, Reading, blocks
from bp5._stored import StoredVariable
from bp5._writing import Writing
from bp5.variable import Variable


class Engine:
    """What `IO.open` gives. A put or get is complete when it returns, deferred or not."""

    def __init__(self, name: str, mode: Mode, state: Writing | Reading) -> None:
        self._name, self._mode = name, mode
        self._state: Writing | Reading | None = state
        #: Where a reader leaves its attributes on closing, if its `IO` wants them.
        self._left_attributes: Attributes | None = None

    def __repr__(self) -> str:
        return f"<bp5.Engine {self._name!r}, {self._mode}>"

    def __bool__(self) -> bool:
        return self._state is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Close. After an exception, an unfinished step is left out."""
        is_success = isinstance(error, SystemExit) and not error.code
        state, self._state = self._state, None
        if isinstance(state, Writing):
            state.close(None if is_success else error)
        elif state and self._left_attributes:
            with suppress(Error):  # Closing a reader never fails, whatever became of its dataset.
                for name, values in state.attributes().values.items():
                    self._left_attributes.set(name, values)

    def close(self, transport_index: int = -1) -> None:
        """End the step being written, if any, and close. Closing again does nothing."""
        self.__exit__(None, None, None)

    # Steps

    def begin_step(
        self,
        mode: StepMode | None = None,
        timeoutSeconds: float = -1.0,
    ) -> StepStatus:
        """Begin the next step. A reader waits for a live writer only if given a time-out."""
        state = self._open()
        if isinstance(state, Writing):
            with state:
                was_in_step, state.is_in_step = state.is_in_step, True
            return StepStatus.OtherError if was_in_step else StepStatus.OK
        if state.is_random_access:
            raise RuntimeError('the mode "rra" has no current step; pass step_selection to read()')
        with state.lock:
            if state.step:
                return StepStatus.OtherError
            if state.begin_step(timeoutSeconds):
                return StepStatus.OK
            return StepStatus.EndOfStream if state.reader.is_closed() else StepStatus.NotReady

    def end_step(self) -> None:
        """Commit the step being written, or leave the one being read."""
        state = self._open()
        with state if isinstance(state, Writing) else state.lock:
            state.end_step()

    def between_step_pairs(self) -> bool:
        """Whether a step has begun and not ended."""
        state = self._open()
        return state.is_in_step if isinstance(state, Writing) else state.step is not None

    def current_step(self) -> int:
        """The number of the current step in the dataset."""
        state = self._open()
        return state.step if isinstance(state, Writing) else max(state.steps_begun - 1, 0)

    def steps(self) -> int:
        """How many steps the reader knows of, or the writer has committed."""
        state = self._open()
        return state.step if isinstance(state, Writing) else state.reader.step_count()

    # Writing

    def put(self, variable: Variable, content: Any, mode: Mode = Mode.Deferred) -> None:
        """Write a value, a string, or an array on the host or a GPU as the variable's selection."""
        with self._writing() as writing:
            writing.put(variable, content)

    def perform_data_write(self) -> None:
        """Write out the blocks put so far. Readers see nothing until the step ends."""
        with self._writing() as writing:
            writing.team.writer.flush()

    def flush(self, transport_index: int = -1) -> None:
        """Do nothing, since a step is in the files when it ends, and unreadable until then."""

    # Reading

    def get(self, variable: Variable, content: Any = None, mode: Mode = Mode.Sync) -> Any:
        """Read the variable's selection into an array on the host or a GPU, or else return it."""
        # What this reader has found in all its steps need not be looked up again.
        if (
            type(variable) is StoredVariable
            and variable._reader is self._reading().reader
            and variable._box != ([], [])
        ):
            selected = variable
        else:
            selected = self._select(variable)
        if content is None:
            return selected._read()
        # As in ADIOS2, one long vector may serve selections of several sizes.
        extents: Sequence[int] = getattr(content, "shape", ())
        if len(extents) == 1 and extents[0] > (size := selected.selection_size()):
            content = content[:size]
        selected._read_into(content)
        return None

    def blocks_info(self, name: str, step: int) -> list[dict[str, str]]:
        """The blocks of one of a variable's steps; in the mode "r", of the current step."""
        reading = self._reading()
        variable, step = reading.variable(name), step if reading.is_random_access else 0
        return blocks(variable._at(step)) if variable and step < variable.steps() else []

    def all_blocks_info(self, name: str) -> list[list[dict[str, str]]]:
        """The blocks of each of a variable's steps; in the mode "r", of the current step only."""
        reading = self._reading()
        variable = reading.variable(name) if reading.is_random_access else self._select(name)
        if variable is None:
            return [[] for _ in range(self.steps())]
        return [blocks(variable._at(step)) for step in range(variable.steps())]

    def get_metadata(self) -> NoReturn:
        """Refuse. A reader's pickle serves the same end."""
        raise NotImplementedError("get_metadata is refused; pickle the reader instead")

    def perform_puts(self) -> None:
        """Do nothing: there is no pending work, and no use for a promise to change nothing."""

    perform_gets = lock_writer_definitions = lock_reader_selections = perform_puts

    def _select(
        self,
        wanted: str | Variable,
        start: Sequence[int] = (),
        count: Sequence[int] = (),
        block_id: int | None = None,
        step_selection: Sequence[int] | None = None,
    ) -> StoredVariable:
        """The variable as it is now, with a selection that lasts for one read."""
        reading = self._reading()
        name = wanted if isinstance(wanted, str) else wanted._name
        variable = reading.variable(name)
        if variable is None:
            is_between = not reading.is_random_access and reading.step is None
            advice = '; begin a step, or open with the mode "rra"' if is_between else ""
            raise ValueError(f"there is no variable {name!r}{advice}")
        if isinstance(wanted, Variable):
            variable._block = wanted._block
            variable._box = wanted._box if wanted._box != ([], []) else None
            if step_selection is None and (wanted._first_step or wanted._step_count > 1):
                step_selection = wanted._first_step, wanted._step_count
        if len(start) or len(count):
            variable.set_selection((start, count))
        if block_id is not None:
            variable.set_block_selection(block_id)
        if step_selection is not None:
            variable.set_step_selection(step_selection)
        return variable

    def _open(self) -> Writing | Reading:
        if (state := self._state) is None:
            raise ValueError("the stream is closed")
        return state

    def _writing(self) -> Writing:
        if isinstance(state := self._open(), Writing):
            return state
        raise RuntimeError(f"a stream in the mode {self._mode.name} cannot write")

    def _reading(self) -> Reading:
        if isinstance(state := self._open(), Reading):
            return state
        raise RuntimeError(f"a stream in the mode {self._mode.name} cannot read")
