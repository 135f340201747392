"""Tells one run from another at the same path, in any process on any host.

Nothing in the format names a run, and hosts disagree about devices, inodes and times. So this
samples committed steps, which an append leaves as they are.
"""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from bp5 import _native

MOST_SAMPLED_ARRAYS = 32
MOST_SAMPLED_CELLS = 1024
#: What cannot be read is part of the fingerprint, so that a damaged dataset pickles too.
UNREADABLE = (_native.Error, TypeError, ValueError)


class Fingerprint(NamedTuple):
    steps: int
    digest: bytes

    @classmethod
    def of(cls, reader: _native.Reader, steps: int) -> "Fingerprint":
        """Of the first, the middle and the last of the first `steps` steps."""
        digest = hashlib.sha256()
        for number in sorted({0, steps // 2, steps - 1}) if steps else ():
            try:
                for sample in _samples(reader.step(number)):
                    digest.update(repr(sample).encode())
            except UNREADABLE:
                digest.update(b"unreadable")
        return cls(steps, digest.digest())

    def open(self, path: str) -> _native.Reader:
        """A reader of the run that this was taken from."""
        reader = _native.Reader(path)
        if reader.step_count() < self.steps or self.of(reader, self.steps) != self:
            raise _native.Error(
                f"{path!r} was cut back or replaced after this pickle's reader opened it;"
                " open it again [COM-3]"
            )
        return reader


def _samples(step: _native.Step) -> Iterator[object]:
    variables = step.variables()
    yield step.attribute_changes()
    for name, variable in variables.items():
        value = variable.value(0) if variable.is_value else None
        yield name, variable.element_type, variable.shape, variable.min_max(), value
    # Two runs without statistics can have the same metadata.
    arrays = [variable for variable in variables.values() if not variable.is_value]
    has_decoded = False
    for array in arrays[:: (len(arrays) - 1) // MOST_SAMPLED_ARRAYS + 1 or 1]:
        try:
            # A compressed block is decoded whole, so one such array is enough.
            is_compressed = array.operator(None) is not None
            if not (is_compressed and has_decoded):
                has_decoded |= is_compressed
                yield _middle_cells(array)
        except UNREADABLE:
            yield None


def _middle_cells(array: _native.Variable) -> bytes:
    """The edges of an array are more often the same in two runs than its middle."""
    extents = array.selection_shape((None, None))
    count: list[int] = []
    room = MOST_SAMPLED_CELLS
    for extent in reversed(extents):
        count.insert(0, min(extent, room))
        room //= count[0] or 1
    start = [(extent - cells) // 2 for extent, cells in zip(extents, count, strict=True)]
    return array.read_bytes((None, (start, count)))
