"""A variable's definition, and the part of it that is selected."""

import math
from collections.abc import Mapping, Sequence

from bp5._constants import Accuracy, JoinedDim, LocalValueDim, ShapeID
from bp5._values import adios2_name, counts, dtype_of
from bp5.operator import Operator, wants_bzip2

Box = tuple[list[int], list[int]]
#: A shape, a start and a count. Any may be empty.
Place = tuple[list[int], list[int], list[int]]


class Variable:
    """A variable that is defined for writing, or that a reader has found."""

    # The defaults are the class's, since every read makes a variable.
    _box: Box | None = None
    _block: int | None = None
    _first_step, _step_count = 0, 1
    _operators: tuple[Operator, ...] = ()
    _requested_accuracy = Accuracy()
    _has_constant_dims = _stores_only_statistics = False
    #: If no shape was ever given, that of the last whole array. Later blocks lie in it.
    _whole: Sequence[int] = ()

    def __init__(self, name: str, element_type: str, place: Place) -> None:
        self._name, self._element_type = name, element_type
        self._shape, start, count = place
        self._box = start, count

    def __repr__(self) -> str:
        return f"<bp5.Variable {self._name!r}: {self.type()} {self.shape()}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Variable) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def name(self) -> str:
        """The variable's name."""
        return self._name

    def type(self) -> str:
        """The type in the first selected step, by ADIOS2's name for it, such as "double"."""
        return adios2_name(self._type())

    def sizeof(self) -> int:
        """The bytes in one element."""
        return 8 if self._type() == "string" else dtype_of(self._type()).itemsize

    def shape_id(self) -> ShapeID:
        """The kind of variable. A reader sees local values and joined arrays as global arrays."""
        shape = self.shape()
        if shape == [LocalValueDim]:
            return ShapeID.LocalValue
        if shape:
            return ShapeID.JoinedArray if JoinedDim in shape else ShapeID.GlobalArray
        return ShapeID.LocalArray if self.count() else ShapeID.GlobalValue

    def single_value(self) -> bool:
        """Whether this is a global value, or for a writer a local one."""
        return self.shape_id() in (ShapeID.GlobalValue, ShapeID.LocalValue)

    def shape(self, step: int | None = None) -> list[int]:
        """The shape in one of the variable's steps; empty for a value or a local array."""
        return list(self._shape or self._whole)

    def steps(self) -> int:
        """How many steps have the variable; 1 unless the mode is "rra"."""
        return 1

    def steps_start(self) -> int:
        """The first step to select: always 0, since a variable counts only its own steps."""
        return 0

    def start(self) -> list[int]:
        """Where the selected box starts."""
        return list(self._box[0]) if self._box and self._box[0] else [0] * len(self.shape())

    def count(self) -> list[int]:
        """The extents of what is selected in one step."""
        return list(self._box and self._box[1] or self._whole)

    def block_id(self) -> int:
        """The selected block."""
        return self._block or 0

    def selection_size(self) -> int:
        """How many elements are selected, over all selected steps."""
        return math.prod(self.count()) * self._step_count

    def set_shape(self, shape: Sequence[int]) -> None:
        """Give the array another shape, for the blocks written from now on."""
        self._require_free_dims()
        self._shape = counts(shape, "shape")

    def set_selection(self, selection: Sequence[Sequence[int]]) -> None:
        """Select the box `[start, count]`, within the shape or the selected block."""
        self._require_free_dims()
        start, count = selection
        self._box = counts(start, "start"), counts(count, "count")

    def set_block_selection(self, block_id: int) -> None:
        """Select one block as it was written."""
        self._block = counts([block_id], "block")[0]

    def set_step_selection(self, step_selection: Sequence[int]) -> None:
        """Select `[first, count]` of the steps that have the variable."""
        raise RuntimeError('steps can be selected only in the mode "rra"')

    def add_operation(self, operation: Operator, params: Mapping[str, object] | None = None) -> int:
        """Encode the blocks written from now on, and return the operation's number."""
        parameters = {**operation.get_parameters(), **(params or {})}
        return self.add_operation_string(operation.type(), parameters)

    def add_operation_string(self, name: str, params: Mapping[str, object] | None = None) -> int:
        """As `add_operation`, for the operator of this kind."""
        operators = (*self._operators, Operator(name, name, params))
        wants_bzip2(operators)
        self._operators = operators
        return len(operators) - 1

    def operations(self) -> list[Operator]:
        """The operations that were added; for a reader, that of the selected or first block."""
        return list(self._operators)

    def remove_operations(self) -> None:
        """Store the blocks written from now on as they are."""
        self._operators = ()

    def set_accuracy(self, error: float, norm: float, relative: bool) -> None:
        """Allow an error, of which no use is made."""
        self._requested_accuracy = Accuracy(error, norm, relative)

    def get_accuracy(self) -> Accuracy:
        """The accuracy that is given: no error."""
        return Accuracy(0.0, self._requested_accuracy.norm, self._requested_accuracy.relative)

    def store_stats_only(self, mode: bool) -> None:
        """Store the blocks written from now on without their elements, which cannot be read."""
        self._stores_only_statistics = mode

    def _type(self) -> str:
        return self._element_type

    def _place(self) -> Place:
        """Where the next block goes, as far as that has been said."""
        return self._shape, *(self._box or ([], []))

    def _require_free_dims(self) -> None:
        if self._has_constant_dims:
            raise ValueError(f"{self._name!r} was defined with constant dimensions")
