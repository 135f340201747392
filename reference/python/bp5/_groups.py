"""Sorts a dataset's variables and attributes into groups with named dimensions, as xarray has them.

The attributes "dimensions" and "step_dimension" name the axes, as in `xarray-adios2`.
"""

import bisect
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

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


@dataclass
class Group:
    fields: dict[str, Field] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    #: The coordinate of each dimension that runs over only some of the steps.
    step_numbers: dict[str, list[int]] = field(default_factory=dict)
    #: The size of each dimension, here and in the groups above.
    sizes: dict[str, int] = field(default_factory=dict)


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
        if is_named and any(
            group.sizes.get(n, e) != e for n, e in zip(names, extents, strict=True)
        ):
            self.misfits.append(f"{found.array.name!r} does not have the sizes of {names}")
            is_named = False
        if is_named:
            del found.attributes["dimensions"]
            # `xarray-adios2` writes a coordinate into every step, and a plain Dataset as one step.
            is_one_dataset = self.step_count == 1 and not self.named_step_dimension
            found.has_step_axis &= not is_one_dataset and names != [leaf]
        else:
            names = [f"dim_{axis}_{extent}" for axis, extent in enumerate(extents, 1)]
        steps = [self.step_dimension(found.array.name, group)] if found.has_step_axis else []
        found.dimensions = [*steps, *names]
        group.sizes.update(zip(found.dimensions, found.shape, strict=True))

    def step_dimension(self, name: str, group: Group) -> str:
        """Variables that are in the same steps share a dimension."""
        base, steps = self.named_step_dimension or "step", self.reading.steps_of[name]
        if len(steps) == self.step_count:
            return base
        known = self.partial_step_dimensions
        dimension = known.setdefault(tuple(steps), f"{base}_{len(known) + 1}")
        group.step_numbers[dimension] = steps
        return dimension


def _parts(name: str) -> tuple[str, ...]:
    """A tree would follow "." and "..", so they are spelled with underscores."""
    return tuple("_" * len(p) if p in (".", "..") else p for p in name.split("/") if p)
