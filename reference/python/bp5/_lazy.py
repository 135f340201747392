"""A variable as an array that is read where it is indexed."""

import itertools
import math
import operator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bp5._native import Error
from bp5._reading import Reading
from bp5._stored import StoredVariable, dtype_in

#: A slice with a stride is read in boxes of at most this size, gaps included.
PIECE_BYTES = 64 << 10
#: A compressed block is decoded whole, so smaller pieces would only decode it more often.
COMPRESSED_PIECE_BYTES = 256 << 20


class LazyArray:
    """A variable with its steps as the first axis, for NumPy's basic indexing.

    It outlives the closing of its reader, can be pickled, and may be shared by threads.
    """

    def __init__(self, reading: Reading, name: str, steps: range | None = None) -> None:
        """`steps` are counted among those that have the variable, and are all by default."""
        if name not in reading.steps_of:
            raise KeyError(name)
        self._reading, self.name = reading, name
        self._steps = range(len(reading.steps_of[name])) if steps is None else steps
        self.dtype, extents = reading.form_of(name, self._steps)
        self.shape = (len(self._steps), *extents)

    def __repr__(self) -> str:
        return f"<bp5.LazyArray {self.name!r}: {self.dtype} {self.shape}>"

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def ndim(self) -> int:
        """The number of axes, that of the steps included."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements would take in memory."""
        return self.size * self.dtype.itemsize

    @property
    def attrs(self) -> dict[str, Any]:
        """The variable's attributes, with their last values."""
        found = self._reading.attributes().under(self.name + "/")
        return {name: values.content() for name, values in found.items()}

    @cached_property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        """For each axis, the finest division that cuts no block of the first step, as dask has it."""
        first = self._variable()._at(self._steps[0])
        if first.is_value:
            return tuple((extent,) for extent in self.shape)
        boxes = [(start, count) for _, start, count, _ in first.blocks() if start and all(count)]
        return (1,) * len(self), *(
            _uncut(extent, {(start[axis], start[axis] + count[axis]) for start, count in boxes})
            for axis, extent in enumerate(self.shape[1:])
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a lazy array must be read, which is a copy")
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        cells, arrangement = _parse(key, self.shape)
        out = np.zeros([len(along) for along in cells], self.dtype)
        if out.size:
            forward = tuple(slice(None, None, -1 if along.step < 0 else 1) for along in cells)
            steps, *box = (along[turn] for along, turn in zip(cells, forward, strict=True))
            self._fill(out[forward], steps, box)
        return out[arrangement]

    def _variable(self) -> StoredVariable:
        variable = self._reading.variable(self.name)
        if variable is None:
            raise Error(f"{self.name!r} is gone; has the dataset been replaced?")
        return variable

    def _fill(self, out: NDArray[Any], steps: range, box: list[range]) -> None:
        variable = self._variable()
        variable.set_step_selection([self._steps[steps[0]], len(steps)])
        if variable.shape() != list(self.shape[1:]) or dtype_in(variable._selected()) != self.dtype:
            raise Error(f"{self.name!r} has changed; has the dataset been replaced?")
        if all(map(_is_dense, [steps, *box])):
            return _read_box(variable, box, out)
        piece = COMPRESSED_PIECE_BYTES if variable.operations() else PIECE_BYTES
        for row, step in enumerate(steps):
            variable.set_step_selection([self._steps[step], 1])
            _read_strided(variable, box, out[row, ...], piece // self.dtype.itemsize)


def _is_dense(cells: range) -> bool:
    return cells.step == 1 or len(cells) == 1


def _span(cells: range) -> int:
    return cells[-1] + 1 - cells[0]


def _read_box(variable: StoredVariable, box: list[range], out: NDArray[Any]) -> None:
    variable.set_selection([[along[0] for along in box], [_span(along) for along in box]])
    variable._read_into(out)


def _read_strided(variable: StoredVariable, box: list[range], out: Any, most_cells: int) -> None:
    """Halves the box until a part has no gaps, or is small enough to be read with them."""
    if all(map(_is_dense, box)):
        _read_box(variable, box, out)
    elif math.prod(map(_span, box)) <= most_cells:
        piece = np.zeros([_span(along) for along in box], out.dtype)
        _read_box(variable, box, piece)
        out[...] = piece[tuple(slice(None, None, along.step) for along in box)]
    else:
        axis = next(axis for axis, along in enumerate(box) if len(along) > 1)
        middle = len(box[axis]) // 2
        for half in slice(middle), slice(middle, None):
            part = [*box[:axis], box[axis][half], *box[axis + 1 :]]
            _read_strided(variable, part, out[(slice(None),) * axis + (half,)], most_cells)


def _parse(key: Any, shape: tuple[int, ...]) -> tuple[list[range], tuple[Any, ...]]:
    """The cells along each axis, and the index that then drops and adds axes as `key` does."""
    items = key if isinstance(key, tuple) else (key,)
    used = sum(item is not None and item is not ... for item in items)
    if used > len(shape) or sum(item is ... for item in items) > 1:
        raise IndexError(f"too many indices or ellipses for an array of the shape {shape}")
    cells: list[range] = []
    for item in items:
        if item is ...:
            cells += map(range, shape[len(cells) : len(cells) + len(shape) - used])
        elif isinstance(item, slice):
            cells.append(range(shape[len(cells)])[item])
        elif item is not None:
            cell = _index(item, len(cells), shape[len(cells)])
            cells.append(range(cell, cell + 1))
    arrangement = (
        item if item is None or item is ... else slice(None) if isinstance(item, slice) else 0
        for item in items
    )
    return [*cells, *map(range, shape[len(cells) :])], tuple(arrangement)


def _index(item: Any, axis: int, extent: int) -> int:
    if isinstance(item, bool | np.bool_) or np.ndim(item) or not hasattr(item, "__index__"):
        raise IndexError(f"a lazy array takes integers, slices, ... and None, not {item!r}")
    index = operator.index(item)
    if not -extent <= index < extent:
        raise IndexError(f"the index {index} is outside the axis {axis}, of size {extent}")
    return index % extent


def _uncut(extent: int, spans: set[tuple[int, int]]) -> tuple[int, ...]:
    """The sizes of the pieces of an axis, cut wherever a span starts that no other reaches over."""
    cuts, reach = [0], 0
    for start, end in sorted(spans):
        if 0 < reach <= start < extent:
            cuts.append(start)
        reach = max(reach, end)
    return tuple(end - start for start, end in itertools.pairwise([*cuts, extent]))
