"""Sorts a dataset's variables and attributes into groups with named dimensions, as xarray has them.

The attributes "dimensions" and "step_dimension" name the axes, as in `xarray-adios2`.
"""

import bisect
import itertools
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bp5._lazy import LazyArray
from bp5._reading import Attributes, Reading


@dataclass
class Field:
    array: LazyArray
    attributes: dict[str, Any]
    has_step_axis: bool = True
    dimensions: list[str] = field(default_factory=list)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape[0 if self.has_step_axis else 1 :]

    @property
    def chunks(self) -> tuple[tuple[int, ...], ...]:
        return self.array.chunks[0 if self.has_step_axis else 1 :]

    def read(self, key: tuple[Any, ...] = ()) -> Any:
        step = () if self.has_step_axis else (0,)
        return np.asarray(self.array[(*step, *key, ...)])


@dataclass
class Group:
    fields: dict[str, Field] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    #: The coordinate of each dimension that runs over only some of the steps.
    step_numbers: dict[str, list[int]] = field(default_factory=dict)
    #: The size of each dimension, here and in the groups above.
    sizes: dict[str, int] = field(default_factory=dict)

    def has_coordinate(self, name: str) -> bool:
        return name in self.fields and self.fields[name].dimensions == [name]

    def rename(self, dimension: str, name: str) -> None:
        """Rename a dimension, and with it its coordinate."""
        if dimension in self.step_numbers:
            self.step_numbers[name] = self.step_numbers.pop(dimension)
        elif self.has_coordinate(dimension):
            self.fields[name] = self.fields.pop(dimension)
        if dimension in self.sizes:
            self.sizes[name] = self.sizes.pop(dimension)
        for found in self.fields.values():
            found.dimensions = [name if each == dimension else each for each in found.dimensions]

    def chunks(self) -> dict[str, tuple[int, ...]]:
        """Each dimension, cut wherever one of its fields is, since xarray wants them to agree."""
        cuts: dict[str, set[int]] = defaultdict(set)
        for found in self.fields.values():
            for dimension, sizes in zip(found.dimensions, found.chunks, strict=True):
                cuts[dimension].update(itertools.accumulate(sizes))
        return {
            dimension: tuple(end - start for start, end in itertools.pairwise([0, *sorted(ends)]))
            for dimension, ends in cuts.items()
        }


class Survey:
    """What lies under `group`, in all steps or in one."""

    def __init__(self, reading: Reading, dropped: set[str], group: str, step: int | None) -> None:
        self.reading, self.dropped, self.group = reading, dropped, _parts(group)
        self.step_count = reading.reader.step_count()
        if step is not None and not -self.step_count <= step < self.step_count:
            raise IndexError(f"there is no step {step} among the dataset's {self.step_count}")
        self.step = None if step is None else step % self.step_count
        self.attributes = Attributes()
        self.attributes.advance(
            reading.reader, self.step_count if self.step is None else self.step + 1
        )
        named = self.attributes.values.get("step_dimension")
        self.named_step_dimension = str(named.content()) if named else None
        self.step_name = self.named_step_dimension or "step"
        self.partial_step_dimensions: dict[tuple[int, ...], str] = {}
        self.misfits: list[str] = []

    def groups(self, is_tree: bool) -> dict[str, Group]:
        """The groups by path, or unless `is_tree` one whose names keep their slashes."""
        variables = self.placed(self.reading.steps_of, is_tree)
        attributes = self.placed(self.attributes.names, is_tree)
        if self.group and not variables and not attributes:
            raise ValueError(f"the dataset has no group {'/'.join(self.group)!r}")
        owned: dict[str, dict[str, Any]] = defaultdict(dict)
        groups: dict[tuple[str, ...], Group] = defaultdict(Group, {(): Group()})
        for name, (*path, leaf) in attributes.items():
            content = self.attributes.values[name].content()
            if owner := self.owner(name):
                owned[owner][name[len(owner) + 1 :]] = content
            else:
                groups[tuple(path)].attributes[leaf] = content

        places = [*groups, *(place[:-1] for place in variables.values())]
        folders = {place[:depth] for place in places for depth in range(len(place) + 1)}
        for name, place in sorted(variables.items(), key=lambda item: len(item[1])):
            group, leaf = groups[place[:-1]], place[-1]
            if {name, leaf, "/".join(place)} & self.dropped:
                continue
            if place in folders or leaf in group.fields:
                self.misfits.append(f"{name!r} has the path of a group or of another variable")
            elif found := self.field(name, owned[name]):
                for depth in range(len(place) - 1):
                    group.sizes |= groups[place[:depth]].sizes
                self.name_dimensions(found, leaf, group)
                group.fields[leaf] = found
        self.part_namesakes(groups)

        changed = sorted(self.attributes.changed & attributes.keys())
        if changed and self.step is None:
            self.misfits.append(f"the attributes {changed} change, and show their last values")
        if self.misfits:
            remedy = "step=N opens one step, and bp5.FileReader reads everything"
            message = f"not all of {self.reading.path!r} fits xarray; {remedy}"
            warnings.warn("\n  ".join([message + ":", *self.misfits]), RuntimeWarning, stacklevel=4)
        return {"/" + "/".join(path): groups[path] for path in sorted(groups)}

    def placed(self, names: Any, is_tree: bool) -> dict[str, tuple[str, ...]]:
        """The path of each name that lies under the group, counted from there."""
        if not is_tree and not self.group:
            return {name: (name,) for name in names}
        depth = len(self.group)
        paths = {name: _parts(name) or ("_",) for name in names}
        return {
            name: path[depth:] if is_tree else ("/".join(path[depth:]),)
            for name, path in paths.items()
            if path[:depth] == self.group and path[depth:]
        }

    def owner(self, attribute: str) -> str | None:
        """The variable that an attribute belongs to."""
        name = attribute.rpartition("/")[0]
        while name and name not in self.reading.steps_of:
            name = name.rpartition("/")[0]
        return name or None

    def field(self, name: str, attributes: dict[str, Any]) -> Field | None:
        steps, own = self.reading.steps_of[name], None
        if self.step is not None:
            position = bisect.bisect_left(steps, self.step)
            if steps[position : position + 1] != [self.step]:
                return None
            own = range(position, position + 1)
        try:
            return Field(LazyArray(self.reading, name, own), attributes, self.step is None)
        except (TypeError, ValueError) as misfit:
            self.misfits.append(f"{name!r} is left out: {misfit}")
            return None

    def name_dimensions(self, found: Field, leaf: str, group: Group) -> None:
        extents, given = found.array.shape[1:], found.attributes.get("dimensions")
        names: Any = given.split() if isinstance(given, str) else given
        is_named = isinstance(names, list) and len(set(names)) == len(names) == len(extents)
        # `xarray-adios2` writes a plain Dataset as one step, and a coordinate into every step.
        is_one_dataset = self.step_count == 1 and not self.named_step_dimension
        has_steps = found.has_step_axis and not is_one_dataset
        if is_named and has_steps and any(map(self.is_step_dimension, names)):
            self.misfits.append(f"{found.array.name!r} names an axis as the steps are: {names}")
            is_named = False
        if is_named and any(
            group.sizes.get(n, e) != e for n, e in zip(names, extents, strict=True)
        ):
            self.misfits.append(f"{found.array.name!r} does not have the sizes of {names}")
            is_named = False
        if is_named:
            del found.attributes["dimensions"]
            found.has_step_axis = has_steps and not (names == [leaf] and _is_constant(found.array))
        else:
            names = [f"dim_{axis}_{extent}" for axis, extent in enumerate(extents, 1)]
        steps = [self.step_dimension(found.array.name, group)] if found.has_step_axis else []
        found.dimensions = [*steps, *names]
        group.sizes.update(zip(found.dimensions, found.shape, strict=True))

    def is_step_dimension(self, name: str) -> bool:
        return re.fullmatch(rf"{re.escape(self.step_name)}(_\d+)?", name) is not None

    def step_dimension(self, name: str, group: Group) -> str:
        """Variables that are in the same steps share a dimension."""
        base, steps = self.step_name, self.reading.steps_of[name]
        if len(steps) == self.step_count == group.sizes.get(base, len(steps)):
            return base
        known = self.partial_step_dimensions
        dimension = known.setdefault(tuple(steps), f"{base}_{len(known) + 1}")
        group.step_numbers[dimension] = steps
        return dimension

    def part_namesakes(self, groups: dict[tuple[str, ...], Group]) -> None:
        """Rename a dimension, in a group and below, where xarray cannot have a field of its name."""
        for path in sorted(groups):
            group = groups[path]
            above = [groups[path[:depth]] for depth in range(len(path)) if path[:depth] in groups]
            for name, found in list(group.fields.items()):
                if name in group.sizes and _clashes(name, found, group, above):
                    below = [each for place, each in groups.items() if place[: len(path)] == path]
                    other = "_".join([name, *path]) if path else name + "_"
                    while any(other in each.sizes or other in each.fields for each in below):
                        other += "_"
                    for each in below:
                        each.rename(name, other)
                    self.misfits.append(
                        f"{found.array.name!r} cannot be the coordinate of {name!r}, so that"
                        f" dimension is {other!r} in its group"
                    )


def _clashes(name: str, found: Field, group: Group, above: list[Group]) -> bool:
    """Whether a field with a dimension's name has no axes, or gainsays another coordinate."""
    if not found.dimensions or name in group.step_numbers:
        return True
    inherited = [each.step_numbers[name] for each in above if name in each.step_numbers]
    inherited += [each.fields[name].read() for each in above if each.has_coordinate(name)]
    return found.dimensions == [name] and not all(_equal(found.read(), c) for c in inherited)


def _is_constant(array: LazyArray) -> bool:
    first = array[0]
    return all(_equal(first, array[step]) for step in range(1, len(array)))


def _equal(one: Any, other: Any) -> bool:
    return np.array_equal(
        one, other, equal_nan=one.dtype.kind == np.asarray(other).dtype.kind == "f"
    )


def _parts(name: str) -> tuple[str, ...]:
    """A tree would follow "." and "..", so they are spelled with underscores."""
    return tuple("_" * len(p) if p in (".", "..") else p for p in name.split("/") if p)
