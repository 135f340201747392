"""What a stream does in the modes "r" and "rra"."""

import time
import warnings
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from . import _native
from ._values import Attribute, adios2_name, dtype_of
from ._variable import Variable

#: The longest that a wait keeps Python from seeing Ctrl-C.
SECONDS_PER_WAIT = 0.1

Extremes = tuple[float, float] | None


class Reading:
    def __init__(self, path: str, is_random_access: bool) -> None:
        self.reader, self.is_random_access = _native.Reader(path), is_random_access
        self.step: _native.Step | None = None
        self.steps_begun = 0
        self.known_attributes: dict[str, Attribute] | None = None
        if is_random_access and (damage := self.reader.damage()):
            if self.reader.step_count() == 0:
                raise _native.Error(damage)
            message = f"only {self.reader.step_count()} steps are intact: {damage}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def begin_step(self, timeout: float) -> bool:
        """Whether there is a next step, or one is committed in time."""
        deadline = time.monotonic() + timeout
        while self.step is None:
            seconds = min(deadline - time.monotonic(), SECONDS_PER_WAIT)
            self.step = self.reader.wait_for_step(self.steps_begun, seconds)
            if self.step is None and (self.reader.is_closed() or not seconds > 0):
                return False
        self.steps_begun += 1
        self.known_attributes = None
        return True

    def end_step(self) -> None:
        if self.step is None:
            raise RuntimeError("end_step() was called with no step begun")
        self.step = None

    @cached_property
    def steps_of(self) -> dict[str, list[int]]:
        return self.reader.variables()

    def variable(self, name: str) -> Variable | None:
        step, steps = self.step, self.steps_of.get(name) if self.is_random_access else None
        if steps:
            step = self.reader.step(steps[0])
        found = step.variable(name) if step else None
        return Variable(name, found, self.reader, steps) if found else None

    def variables(self) -> dict[str, dict[str, str]]:
        steps: Iterable[_native.Step] = [self.step] if self.step else []
        if self.is_random_access:
            steps = map(self.reader.step, range(self.reader.step_count()))
        first: dict[str, _native.Variable] = {}
        statistics: dict[str, list[Extremes]] = defaultdict(list)
        for step in steps:
            for name, variable in step.variables().items():
                first.setdefault(name, variable)
                statistics[name].append(variable.min_max())
        return {name: _facts(first[name], statistics[name]) for name in sorted(first)}

    def attributes(self) -> dict[str, Attribute]:
        if self.known_attributes is None:
            steps = self.reader.step_count() if self.is_random_access else self.steps_begun
            found = self.reader.attributes_at(steps - 1) if steps else {}
            self.known_attributes = {name: Attribute(*each) for name, each in found.items()}
        return self.known_attributes


def min_max(variables: list[_native.Variable]) -> tuple[Any, Any]:
    merged = _merge([variable.min_max() for variable in variables])
    if merged is None:
        return None, None
    types = {variable.element_type for variable in variables}
    if len(types) > 1:
        return merged
    number = dtype_of(types.pop()).type
    return number(merged[0]), number(merged[1])


def blocks(variable: _native.Variable) -> list[dict[str, str]]:
    return [
        {
            "BlockID": str(number),
            "Count": ",".join(map(str, count or [0])),
            "IsReverseDims": "False",
            "IsValue": str(variable.is_global_value),
            "Max": str(extremes[1]) if extremes else "",
            "Min": str(extremes[0]) if extremes else "",
            "Start": ",".join(map(str, start or [0])),
            "WriterID": str(rank),
        }
        for number, (rank, start, count, extremes) in enumerate(variable.blocks())
    ]


def _facts(variable: _native.Variable, statistics: list[Extremes]) -> dict[str, str]:
    extremes = _merge(statistics)
    return {
        "AvailableStepsCount": str(len(statistics)),
        **({"Max": str(extremes[1]), "Min": str(extremes[0])} if extremes else {}),
        "Shape": ", ".join(map(str, variable.shape or [])),
        "SingleValue": str(variable.is_global_value).lower(),
        "Type": adios2_name(variable.element_type),
    }


def _merge(statistics: list[Extremes]) -> Extremes:
    known = [extremes for extremes in statistics if extremes]
    if len(known) < len(statistics):
        return None
    return min(low for low, _ in known), max(high for _, high in known)
