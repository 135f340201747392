"""What a stream does in the modes "w" and "a"."""

import cmath
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _arrays
from ._native import Error, Reader
from ._team import Alone, Ranks, StrPath
from ._values import Attribute, counts, dtype_of

#: As the only extent of a shape, makes a value one of which each rank has its own.
LocalValueDim = 2**64 - 3
#: As one extent of a shape, marks the axis along which the blocks are stacked.
JoinedDim = 2**64 - 2

Operations = Sequence[tuple[str, dict[str, Any]]]


@dataclass(frozen=True)
class Definition:
    """What a variable keeps from one write to the next, unless the call says otherwise."""

    element_type: str | None = None
    shape: Sequence[int] = ()
    start: Sequence[int] = ()
    count: Sequence[int] = ()
    compress: bool = False


class Writing:
    def __init__(self, path: StrPath, append: bool, comm: Any) -> None:
        is_alone = comm is None or comm.size == 1
        self.team = Alone(path, append) if is_alone else Ranks(path, append, comm)
        self.first_step = self.step = _committed_steps(path) if append else 0
        self.is_in_step, self.has_variables = False, False
        self.definitions: dict[str, Definition] = {}
        self.attributes: dict[str, Attribute] = {}
        self.unstored: list[str] = []

    def write(
        self, name: str, content: Any, place: Sequence[Sequence[int]], operations: Operations | None
    ) -> None:
        with self.reporting():
            known = self.definitions.get(name, Definition())
            shape, start, count = map(counts, place, ("shape", "start", "count"))
            shape = shape or list(known.shape)
            if not start and not count:
                start, count = list(known.start), list(known.count)
            compress = _wants_bzip2(operations) if operations else known.compress
            content = _as_known_type(content, known.element_type)
            is_value = not shape and not count and _has_no_axes(content)
            if is_value or shape == [LocalValueDim] or isinstance(content, str):
                element_type = self.put_value(name, content, shape)
            else:
                array = _arrays.source(content)
                place = _complete(shape, start, count, array.shape or [1])
                self.team.writer.put_array(name, array, place, compress)
                element_type = array.element_type
        self.definitions[name] = Definition(element_type, shape, start, count, compress)
        self.has_variables = True

    def put_value(self, name: str, content: Any, shape: list[int]) -> str:
        element_type, values, _ = Attribute.of(_arrays.small(content))
        if len(values) != 1 or shape not in ([], [LocalValueDim]):
            raise ValueError(f"{len(values)} {element_type} cannot be a value of shape {shape}")
        self.team.writer.put_value(name, element_type, values[0], local=bool(shape))
        return element_type

    def write_attribute(self, name: str, content: Any) -> None:
        with self.reporting():
            values = _arrays.small(content)
            if isinstance(content, list) and values.dtype == np.int64:
                values = np.asarray(_as_known_type(content, "i32"))  # as ADIOS2 stores them
            attribute = Attribute.of(values)
            if self.attributes.get(name) != attribute:
                self.team.writer.put_attribute(name, attribute)
                self.attributes[name] = attribute
                self.unstored.append(name)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.team.refused(error)
            raise

    def end_step(self) -> None:
        if not self.is_in_step and not self.has_variables:
            error = RuntimeError("end_step() was called with no step begun")
            self.team.refused(error)
            raise error
        self.is_in_step, self.has_variables, self.unstored = False, False, []
        self.team.end_step()
        self.step += 1

    def close(self) -> None:
        has_only_attributes = self.step == self.first_step and bool(self.unstored)
        has_last_step = self.is_in_step or self.has_variables or has_only_attributes
        self.team.close(has_last_step, self.require_stored_attributes)

    def require_stored_attributes(self) -> None:
        if self.unstored:
            raise ValueError(
                f"the attributes {self.unstored} were set after the last step and are not stored;"
                " set them before a step ends"
            )


def _committed_steps(path: StrPath) -> int:
    """A dataset that a writer has just accepted fails to open only if it is still empty."""
    with suppress(Error):
        return Reader(os.fspath(path)).step_count()
    return 0


def _has_no_axes(content: Any) -> bool:
    return getattr(content, "ndim", None) == 0 or isinstance(content, int | float | complex)


def _as_known_type(content: Any, element_type: str | None) -> Any:
    """Python's numbers have no width, so they take the variable's type if it holds them exactly."""
    if element_type in (None, "string") or type(content) not in (int, float, list):
        return content
    given = np.asarray(content)
    if given.dtype.kind in "iuf" and given.dtype != dtype_of(str(element_type)):
        with suppress(OverflowError, ValueError), np.errstate(all="ignore"):
            converted = given.astype(dtype_of(str(element_type)))
            # Python compares an integer with a float exactly, and NumPy does not.
            pairs = zip(converted.ravel().tolist(), given.ravel().tolist(), strict=True)
            if all(a == b or (cmath.isnan(a) and cmath.isnan(b)) for a, b in pairs):
                return converted
    return content


def _complete(
    shape: list[int], start: list[int], count: list[int], extents: list[int]
) -> list[list[int]]:
    """The shape, start and count of a block, with what the call left out taken from its buffer."""
    if not shape and not count:
        shape = extents
    count = count or extents
    if any(start) and (not shape or JoinedDim in shape):
        raise ValueError(f"a block of a local or joined array cannot start at {start}")
    if JoinedDim in shape:
        axis = shape.index(JoinedDim)
        if shape != [*count[:axis], JoinedDim, *count[axis + 1 :]]:
            raise ValueError(f"a block of {count} differs from its shape off the joined axis")
    return [shape, start or [0] * len(count), count]


def _wants_bzip2(operations: Operations) -> bool:
    names = [name.lower() for name, _parameters in operations]
    if names != ["bzip2"]:
        raise ValueError(f"cannot write with the operations {names}; only bzip2 is written")
    return True
