"""A variable that a reader has found, and the reading of its selection."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bp5 import _arrays, _long_double, _native
from bp5._constants import Accuracy, ShapeID
from bp5._values import counts, decode, dtype_of
from bp5.operator import Operator
from bp5.variable import Place, Variable


class StoredVariable(Variable):
    """A variable of the current step, or in the mode "rra" of all the `steps` that have it."""

    def __init__(
        self,
        name: str,
        reader: _native.Reader,
        steps: Sequence[int] | None,
        current: _native.Variable | None = None,
    ) -> None:
        self._name, self._reader, self._steps = name, reader, steps
        #: The variable in the first selected step, once that is needed.
        self._first = current

    def sizeof(self) -> int:
        return self._selected().element_size

    def shape_id(self) -> ShapeID:
        if self.single_value():
            return ShapeID.GlobalValue
        return ShapeID.LocalArray if self._selected().shape is None else ShapeID.GlobalArray

    def single_value(self) -> bool:
        return self._selected().is_global_value

    def shape(self, step: int | None = None) -> list[int]:
        return (self._selected() if step is None else self._at(step)).shape or []

    def steps(self) -> int:
        return 1 if self._steps is None else len(self._steps)

    def count(self) -> list[int]:
        return self._selected().selection_shape((self._block, self._box))

    def set_shape(self, shape: Sequence[int]) -> None:
        raise RuntimeError(f"the shape of {self._name!r} is what its writer made it")

    def set_step_selection(self, step_selection: Sequence[int]) -> None:
        if self._steps is None:
            return super().set_step_selection(step_selection)
        first, steps = counts(step_selection, "step selection")
        if steps == 0 or first + steps > self.steps():
            raise ValueError(
                f"cannot select {steps} steps from {first}: {self._name!r} has {self.steps()}"
            )
        if first != self._first_step:
            self._first = None
        self._first_step, self._step_count = first, steps

    def operations(self) -> list[Operator]:
        kind = self._selected().operator(self._block)
        return [Operator(kind, kind)] if kind else []

    def get_accuracy(self) -> Accuracy:
        return Accuracy()

    def _type(self) -> str:
        return self._selected().element_type

    def _place(self) -> Place:
        return self.shape(), self.start(), self.count()

    def _at(self, step: int) -> _native.Variable:
        if not 0 <= step < self.steps():
            raise ValueError(f"{self._name!r} has no step {step} among its {self.steps()}")
        if self._first and step == self._first_step:
            return self._first
        found = self._steps and self._reader.step(self._steps[step]).variable(self._name)
        if not found:
            raise _native.Error(f"{self._name!r} is gone; has the dataset been replaced?")
        return found

    def _selected(self) -> _native.Variable:
        if self._first is None:
            self._first = self._at(self._first_step)
        return self._first

    def _selected_steps(self) -> list[_native.Variable]:
        return [self._at(self._first_step + step) for step in range(self._step_count)]

    def _read(self) -> Any:
        variable = self._selected()
        if variable.element_type == "string":
            texts = self._read_strings()
            return texts[0] if variable.is_global_value and self._step_count == 1 else texts
        shape = variable.selection_shape((self._block, self._box))
        # As in ADIOS2, steps are folded into the first axis, which a value then has too.
        if shape:
            shape[0] *= self._step_count
        elif self.steps() > 1:
            shape = [self._step_count]
        array = np.zeros(shape, dtype_in(variable))
        self._read_into(array)
        return array

    def _read_into(self, buffer: Any) -> None:
        variable, wanted = self._selected(), (self._block, self._box)
        if isinstance(buffer, np.ndarray) and buffer.dtype.char in "gO":
            self._read_by_copy(buffer)
        elif self._step_count == 1:
            _arrays.fill(buffer, partial(variable.read_into, wanted))
        else:
            steps = self._first_step, self._step_count
            _arrays.fill(buffer, partial(self._reader.read_steps_into, variable, steps, wanted))

    def _read_by_copy(self, buffer: NDArray[Any]) -> None:
        """Strings and long doubles, for which the library has no buffers."""
        if buffer.dtype != dtype_in(self._selected()):
            raise TypeError(f"{self._name!r} is {self._type()}, but the buffer is {buffer.dtype}")
        if buffer.size != self.selection_size():
            raise ValueError(f"{self.selection_size()} cells do not fill {list(buffer.shape)}")
        cells = self._read_strings() if buffer.dtype == object else self._read_long_doubles()
        buffer[...] = np.array(cells, buffer.dtype).reshape(buffer.shape)

    def _read_strings(self) -> list[str]:
        return [
            decode(b"" if block is None else variable.value(block) or b"")
            for variable in self._like_steps()
            for block in self._blocks_of_values(variable)
        ]

    def _blocks_of_values(self, variable: _native.Variable) -> list[int | None]:
        """A box of a local value is a range of ranks, which may have written none or several."""
        if variable.is_global_value or self._block is not None:
            return [self._block or 0]
        of_rank = {rank: number for number, (rank, *_) in enumerate(variable.blocks())}
        [first], [count] = self._box or ([0], self.count())
        return [of_rank.get(rank) for rank in range(first, first + count)]

    def _read_long_doubles(self) -> NDArray[Any]:
        raw = bytearray().join(v.read_bytes((self._block, self._box)) for v in self._like_steps())
        if self._reader.is_big_endian() != (sys.byteorder == "big"):
            raw = bytearray(np.frombuffer(raw, np.uint8).reshape(-1, _long_double.SIZE)[:, ::-1])
        numbers = _long_double.numbers(raw)
        if numbers.dtype != np.longdouble:
            layout = _long_double.layout_of(raw)
            raise _native.Error(
                f"the long doubles of {self._name!r} look like {layout}, which is not this"
                f" machine's layout; `bp5 dump --long-double {layout}` converts them"
            )
        return numbers

    def _like_steps(self) -> list[_native.Variable]:
        """The variable in each selected step, where the selection must be alike."""
        steps, wanted = self._selected_steps(), (self._block, self._box)
        for step, variable in enumerate(steps, self._first_step):
            if variable.element_type != self._type():
                raise TypeError(f"{self._name!r} is no {self._type()} in its step {step}")
            if variable.selection_shape(wanted) != self.count():
                raise ValueError(f"{self._name!r} has another shape in its step {step}")
        return steps


class FollowingVariable(StoredVariable):
    """What a caller holds in the mode "r": it describes the current step, if that has it."""

    def __init__(self, found: StoredVariable, step: Callable[[], _native.Step | None]) -> None:
        super().__init__(found._name, found._reader, None, found._first)
        self._current_step = step

    def _selected(self) -> _native.Variable:
        step = self._current_step()
        self._first = (step.variable(self._name) if step else None) or self._first
        return super()._selected()

    def _at(self, step: int) -> _native.Variable:
        self._selected()
        return super()._at(step)


def dtype_in(variable: _native.Variable) -> np.dtype[Any]:
    """What NumPy reads a variable as. Strings are Python's."""
    element_type = variable.element_type
    if element_type == "string":
        return np.dtype(object)
    if element_type == "long double" and variable.element_size == _long_double.SIZE:
        if _long_double.HOST is None:
            raise TypeError("NumPy has no long double of 16 bytes on this machine")
        return np.dtype(np.longdouble)
    return dtype_of(element_type)
