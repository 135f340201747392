"""A variable being read, and the part of it that is selected."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _arrays, _native
from ._values import adios2_name, counts, decode, dtype_of

Box = tuple[list[int], list[int]]


@dataclass(frozen=True)
class Selection:
    box: Box | None = None
    block: int | None = None
    first_step: int = 0
    steps: int = 1


class Variable:
    """A variable of the current step, or in the mode "rra" of all the steps that have it."""

    def __init__(
        self,
        name: str,
        first: _native.Variable,
        reader: _native.Reader,
        steps: list[int] | None = None,
    ) -> None:
        self._name, self._first, self._reader, self._steps = name, first, reader, steps
        self._selection = Selection()

    def __repr__(self) -> str:
        return f"<bp5.Variable {self._name!r}: {self.type()} {self.shape()}>"

    def name(self) -> str:
        """The variable's name."""
        return self._name

    def type(self) -> str:
        """The type in the first selected step, by ADIOS2's name for it, such as "double"."""
        return adios2_name(self._selected().element_type)

    def sizeof(self) -> int:
        """The bytes in one element."""
        return self._selected().element_size

    def single_value(self) -> bool:
        """Whether this is a global value."""
        return self._first.is_global_value

    def shape(self, step: int | None = None) -> list[int]:
        """The shape in one of the variable's steps; empty for a value or a local array."""
        return (self._selected() if step is None else self._at(step)).shape or []

    def steps(self) -> int:
        """How many steps have the variable; 1 unless the mode is "rra"."""
        return 1 if self._steps is None else len(self._steps)

    def start(self) -> list[int]:
        """Where the selected box starts."""
        box = self._selection.box
        return list(box[0]) if box else [0] * len(self.shape())

    def count(self) -> list[int]:
        """The extents of what is selected in one step."""
        variable = self._selected()
        return variable.selection_shape(self._wanted(variable))

    def block_id(self) -> int:
        """The selected block."""
        return self._selection.block or 0

    def selection_size(self) -> int:
        """How many elements are selected, over all selected steps."""
        return math.prod(self.count()) * self._selection.steps

    def set_selection(self, selection: Sequence[Sequence[int]]) -> None:
        """Select the box `[start, count]`, within the shape or the selected block."""
        start, count = selection
        box = counts(start, "start"), counts(count, "count")
        self._selection = replace(self._selection, box=box)

    def set_block_selection(self, block_id: int) -> None:
        """Select one block as it was written."""
        self._selection = replace(self._selection, block=counts([block_id], "block")[0])

    def set_step_selection(self, step_selection: Sequence[int]) -> None:
        """Select `[first, count]` of the steps that have the variable."""
        if self._steps is None:
            raise RuntimeError('steps can be selected only in the mode "rra"')
        first, steps = counts(step_selection, "step selection")
        if steps == 0 or first + steps > self.steps():
            raise ValueError(
                f"cannot select {steps} steps from {first}: {self._name!r} has {self.steps()}"
            )
        self._selection = replace(self._selection, first_step=first, steps=steps)

    def _at(self, step: int) -> _native.Variable:
        if not 0 <= step < self.steps():
            raise ValueError(f"{self._name!r} has no step {step} among its {self.steps()}")
        if step == 0 or self._steps is None:
            return self._first
        found = self._reader.step(self._steps[step]).variable(self._name)
        if found is None:
            raise _native.Error(f"{self._name!r} is gone; has the dataset been replaced?")
        return found

    def _selected(self) -> _native.Variable:
        return self._at(self._selection.first_step)

    def _wanted(self, variable: _native.Variable) -> tuple[int | None, Box | None]:
        block = self._selection.block
        return 0 if block is None and variable.shape is None else block, self._selection.box

    def _read(self) -> Any:
        variable, steps = self._selected(), self._selection.steps
        if variable.element_type == "string":
            return self._read_strings()
        shape = variable.selection_shape(self._wanted(variable))
        # As in ADIOS2, steps are folded into the first axis, which a value then has too.
        if shape or self.steps() > 1:
            shape = [steps * math.prod(shape[:1]), *shape[1:]]
        array = np.zeros(shape, dtype_of(variable.element_type))
        self._read_into(array, variable)
        return array

    def _read_into(self, buffer: Any, variable: _native.Variable) -> None:
        wanted, selection = self._wanted(variable), self._selection

        def read(array: _native.Array) -> None:
            if selection.steps == 1:
                variable.read_into(wanted, array)
            else:
                shape = [selection.steps, *variable.selection_shape(wanted)]
                self._reader.read_steps_into(self._name, selection.first_step, wanted, shape, array)

        _arrays.fill(buffer, read)

    def _read_strings(self) -> str | list[str]:
        selection, texts = self._selection, []
        for step in range(selection.first_step, selection.first_step + selection.steps):
            variable = self._at(step)
            if variable.element_type != "string":
                raise TypeError(f"{self._name!r} is no string in its step {step}")
            count = math.prod(variable.selection_shape(self._wanted(variable)))
            first = (selection.block or 0) + sum(selection.box[0] if selection.box else [])
            texts += [decode(text) for text in variable.values()[first : first + count]]
        return texts[0] if self.single_value() and selection.steps == 1 else texts
