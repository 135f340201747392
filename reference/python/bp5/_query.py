"""ADIOS2's queries on one variable: which blocks may, by their statistics, hold certain values."""

import os
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

from bp5._reading import Reading
from bp5.variable import Box

#: Whether numbers from `low` to `high` may include one that compares so with `value`.
COMPARISONS: dict[str, Callable[[float, float, float], bool]] = {
    "lt": lambda low, high, value: low < value,
    "le": lambda low, high, value: low <= value,
    "gt": lambda low, high, value: high > value,
    "ge": lambda low, high, value: high >= value,
    "eq": lambda low, high, value: low <= value <= high,
    "ne": lambda low, high, value: not low == value == high,
}
RELATIONS = {"and": all, "or": any}
Test = Callable[[float, float], bool]


class BlockQuery:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        try:
            root = ElementTree.parse(path)
            if root.find("io/query") is not None:
                raise ValueError("<query>, which combines variables, is not supported")
            variable, condition = root.find("io/var"), root.find("io/var/op")
            if variable is None or condition is None:
                raise ValueError("it has no <op> in a <var> in an <io>")
            self.name, self.test = variable.attrib["name"], _test(condition)
            self.bounds = [_box(bounds) for bounds in variable.iter("boundingbox")]
        except (ElementTree.ParseError, KeyError, ValueError) as cause:
            raise ValueError(f"the query {os.fspath(path)!r} is refused: {cause!r}") from None

    def hits(self, reading: Reading) -> Iterator[tuple[int, Box | None]]:
        """Each such block's number, and in a global array its part within the query's bounds."""
        variable = reading.variable(self.name)
        if variable is None:
            raise ValueError(f"there is no variable {self.name!r} to query")
        for number, (_, start, count, extremes) in enumerate(variable._at(0).blocks()):
            if start is not None:
                for bounds in self.bounds:
                    start, count = _overlap((start, count), bounds)
            if all(count) and (extremes is None or self.test(*extremes)):
                yield number, None if start is None else (start, count)


def _test(element: ElementTree.Element) -> Test:
    text = element.attrib["value"].strip().lower()
    if element.tag == "op":
        relation, parts = RELATIONS[text], [_test(part) for part in element]
        return lambda low, high: relation(part(low, high) for part in parts)
    compare = COMPARISONS[element.attrib["compare"].lower()]
    value = int(text) if text.lstrip("+-").isdigit() else float(text)
    return lambda low, high: compare(low, high, value)


def _box(element: ElementTree.Element) -> Box:
    start, count = ([int(n) for n in element.attrib[key].split(",")] for key in ("start", "count"))
    return start, count


def _overlap(block: Box, bounds: Box) -> Box:
    if not len(block[0]) == len(bounds[0]) == len(bounds[1]):
        raise ValueError(f"the bounding box {bounds} does not have {len(block[0])} axes")
    start = list(map(max, block[0], bounds[0]))
    ends = [min(a + m, b + n) for a, m, b, n in zip(*block, *bounds, strict=True)]
    return start, [max(end - first, 0) for first, end in zip(start, ends, strict=True)]
