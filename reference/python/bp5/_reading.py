"""A dataset that is open in the mode "r" or "rra"."""

import bisect
import itertools
import os
import threading
import time
import uuid
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from bp5 import _native
from bp5._fingerprint import Fingerprint
from bp5._stored import FollowingVariable, StoredVariable, dtype_in
from bp5._values import Values, adios2_name, dtype_of

#: The longest that a wait keeps Python from seeing Ctrl-C.
SECONDS_PER_WAIT = 0.1
#: More new names than this are sorted with all the others.
MOST_INSERTED = 1000

Extremes = tuple[float, float] | None
Facts = dict[str, dict[str, str]]
Form = tuple[np.dtype[Any], list[int]]


class Reading:
    """Threads may share it. Its pickle opens the same run again, at the same step."""

    def __init__(self, path: str, is_random_access: bool, open_timeout: float = 0.0) -> None:
        found = filter(None, (_native.Reader.follow(path, wait) for wait in _waits(open_timeout)))
        self.reader = open_timeout > 0 and next(found, None) or _native.Reader(path)
        self._start(os.path.join(os.getcwd(), path), is_random_access, uuid.uuid4().hex)
        if is_random_access and (damage := self.reader.damage()):
            if self.reader.step_count() == 0:
                raise _native.Error(damage)
            message = f"only {self.reader.step_count()} of the steps can be read: {damage}"
            warnings.warn(message, RuntimeWarning, stacklevel=5)

    def _start(self, path: str, is_random_access: bool, token: str) -> None:
        self.path, self.is_random_access = path, is_random_access
        self.step: _native.Step | None = None
        self.steps_begun = 0
        self.lock = threading.RLock()
        self.known_attributes = Attributes()
        self.known_forms: dict[tuple[str, range], Form] = {}
        #: Tells this opening from others of the same path, which may have found another dataset.
        self.token = token

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_random_access:
            return _shared, (self.path, self.token, self.fingerprint)
        so_far = Fingerprint.of(self.reader, self.reader.step_count())
        return _resumed, (self.path, self.token, so_far, self.steps_begun, self.step is not None)

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint.of(self.reader, self.reader.step_count())

    @cached_property
    def reader(self) -> _native.Reader:
        """A copy opens on first use, so that an error fails a task and not a worker's unpickling."""
        return self.fingerprint.open(self.path)

    def begin_step(self, timeout: float) -> bool:
        """Whether there is a next step, or one is committed in time."""
        for wait in _waits(timeout):
            try:
                self.step = self.reader.wait_for_step(self.steps_begun, wait)
            except _native.Lagging:
                if wait < SECONDS_PER_WAIT:
                    raise
                continue
            if self.step or self.reader.is_closed():
                break
        self.steps_begun += self.step is not None
        return self.step is not None

    def end_step(self) -> None:
        if self.step is None:
            raise RuntimeError("end_step() was called with no step begun")
        self.step = None

    @cached_property
    def steps_of(self) -> dict[str, list[int]]:
        return self.reader.variables()

    def variable(self, name: str) -> StoredVariable | None:
        if self.is_random_access:
            steps = self.steps_of.get(name)
            return StoredVariable(name, self.reader, steps) if steps else None
        step = self.step
        found = step.variable(name) if step else None
        return StoredVariable(name, self.reader, None, found) if found else None

    def lasting_variable(self, name: str) -> StoredVariable | None:
        """As `variable`, for a caller who may keep it beyond this step."""
        found = self.variable(name)
        if found is None or self.is_random_access:
            return found
        return FollowingVariable(found, lambda: self.step)

    def form_of(self, name: str, steps: range) -> Form:
        """The dtype and the shape of a variable, which must be the same in each of `steps`."""
        if (name, steps) not in self.known_forms:
            variable = StoredVariable(name, self.reader, self.steps_of[name])
            first = variable._at(steps[0])
            if first.shape is None:
                raise ValueError(f"{name!r} is a local array, which is read block by block")
            form = first.element_type, first.shape
            for step in steps[1:]:
                later = variable._at(step)
                if (later.element_type, later.shape) != form:
                    raise ValueError(
                        f"{name!r} changes from {first.element_type} {first.shape} to"
                        f" {later.element_type} {later.shape} in its step {step}"
                    )
            self.known_forms[name, steps] = dtype_in(first), first.shape
        return self.known_forms[name, steps]

    def variables(self) -> Facts:
        if self.is_random_access:
            return {name: facts.copy() for name, facts in self.variables_of_all_steps.items()}
        step = self.step
        return _variables([step] if step else [])

    @cached_property
    def variables_of_all_steps(self) -> Facts:
        return _variables(map(self.reader.step, range(self.reader.step_count())))

    def attributes(self) -> "Attributes":
        """Those of the current step, or in the mode "rra" of the last."""
        steps = self.reader.step_count() if self.is_random_access else self.steps_begun
        if self.known_attributes.steps_seen < steps:
            with self.lock:
                self.known_attributes.advance(self.reader, steps)
        return self.known_attributes


class Attributes:
    """The attributes so far. Finding one, or those of a variable, looks at no other."""

    def __init__(self) -> None:
        self.values: dict[str, Values] = {}
        #: The oldest names of `values`, in order. Threads need no lock to replace the list.
        self._sorted: list[str] = []
        #: Those that have had another value.
        self.changed: set[str] = set()
        self.steps_seen = 0

    @property
    def names(self) -> list[str]:
        """In order. Inserting each as it comes would take quadratic time."""
        in_order = self._sorted
        if len(in_order) < len(self.values):
            new = list(self.values)[len(in_order) :]
            if len(new) > MOST_INSERTED:
                in_order = sorted(in_order + new)
            else:
                in_order = in_order.copy()
                for name in new:
                    bisect.insort(in_order, name)
            self._sorted = in_order
        return in_order

    def advance(self, reader: _native.Reader, steps: int) -> None:
        while self.steps_seen < steps:
            for name, values in reader.step(self.steps_seen).attribute_changes():
                self.set(name, Values(*values))
            self.steps_seen += 1

    def set(self, name: str, values: Values) -> None:
        if self.values.get(name, values) != values:
            self.changed.add(name)
        self.values[name] = values

    def remove(self, name: str) -> None:
        del self.names[bisect.bisect_left(self.names, name)], self.values[name]

    def clear(self) -> None:
        self.values, self._sorted = {}, []

    def under(self, prefix: str) -> dict[str, Values]:
        """Those whose names begin with `prefix`, by the rest of their names."""
        in_order = self.names
        following = range(bisect.bisect_left(in_order, prefix), len(in_order))
        names = map(in_order.__getitem__, following)
        matching = itertools.takewhile(lambda name: name.startswith(prefix), names)
        return {name.removeprefix(prefix): self.values[name] for name in matching}


def _copy(path: str, token: str, fingerprint: Fingerprint, is_random_access: bool) -> Reading:
    reading = Reading.__new__(Reading)
    reading._start(path, is_random_access, token)
    reading.fingerprint = fingerprint
    return reading


@lru_cache(maxsize=8)
def _shared(path: str, token: str, fingerprint: Fingerprint) -> Reading:
    """A worker gets a pickle with each task, and should open its dataset once."""
    return _copy(path, token, fingerprint, is_random_access=True)


def _resumed(
    path: str, token: str, fingerprint: Fingerprint, steps_begun: int, is_in_step: bool
) -> Reading:
    reading = _copy(path, token, fingerprint, is_random_access=False)
    reading.steps_begun = steps_begun
    reading.step = reading.reader.step(steps_begun - 1) if is_in_step else None
    return reading


def _waits(timeout: float) -> Iterator[float]:
    """Short waits that add up to `timeout`. Only the last is shorter than the others."""
    deadline, left = time.monotonic() + timeout, timeout
    while left >= SECONDS_PER_WAIT:
        yield SECONDS_PER_WAIT
        left = deadline - time.monotonic()
    yield left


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


def facts(
    element_type: str, shape: list[int], is_value: bool, statistics: list[Extremes]
) -> dict[str, str]:
    """A variable's entry in a listing, from its statistics in each of its steps."""
    extremes = _merge(statistics)
    return {
        "AvailableStepsCount": str(len(statistics)),
        **({"Max": str(extremes[1]), "Min": str(extremes[0])} if extremes else {}),
        "Shape": ", ".join(map(str, shape)),
        "SingleValue": str(is_value).lower(),
        "Type": adios2_name(element_type),
    }


def _variables(steps: Iterable[_native.Step]) -> Facts:
    return {
        name: facts(first.element_type, first.shape or [], first.is_global_value, statistics)
        for name, (first, statistics) in _native.listing(steps).items()
    }


def _merge(statistics: list[Extremes]) -> Extremes:
    known = [extremes for extremes in statistics if extremes]
    if not known or len(known) < len(statistics):
        return None
    return min(low for low, _ in known), max(high for _, high in known)
