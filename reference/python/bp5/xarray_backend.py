"""The engine "bp5" of `xarray.open_dataset` and `open_datatree`. xarray imports this module."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from bp5._groups import Field, Group, Survey
from bp5._reading import Reading

Names = str | Iterable[str] | None


class Backend(BackendEntrypoint):
    """Besides xarray's decoders, it takes `group`, and `step` to show one step without its axis."""

    description = "Open the BP5 datasets of ADIOS2"
    supports_groups = True
    open_dataset_parameters = (
        *("filename_or_obj", "drop_variables", "group", "step"),
        *("mask_and_scale", "decode_times", "decode_timedelta", "use_cftime"),
        *("concat_characters", "decode_coords"),
    )

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        return isinstance(filename_or_obj, str | os.PathLike) and all(
            os.path.isfile(os.path.join(filename_or_obj, name)) for name in ("md.idx", "mmd.0")
        )

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: Names = None,
        group: str = "",
        step: int | None = None,
        **decoders: Any,
    ) -> xarray.Dataset:
        survey = _survey(filename_or_obj, drop_variables, group, step)
        return _dataset(survey.groups(is_tree=False)["/"], survey, decoders)

    def open_groups_as_dict(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: Names = None,
        group: str = "",
        step: int | None = None,
        **decoders: Any,
    ) -> dict[str, xarray.Dataset]:
        survey = _survey(filename_or_obj, drop_variables, group, step)
        groups = survey.groups(is_tree=True)
        return {path: _dataset(found, survey, decoders) for path, found in groups.items()}

    def open_datatree(self, filename_or_obj: Any, **options: Any) -> xarray.DataTree:
        return xarray.DataTree.from_dict(self.open_groups_as_dict(filename_or_obj, **options))


class FieldArray(BackendArray):
    def __init__(self, field: Field) -> None:
        self.array, self.step = field.array, () if field.has_step_axis else (0,)
        self.shape, self.dtype = field.shape, field.array.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        basic = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, basic, self.read)

    def read(self, key: tuple[Any, ...]) -> Any:
        return np.asarray(self.array[(*self.step, *key, ...)])


def _survey(path: Any, dropped: Names, group: str, step: int | None) -> Survey:
    reading = Reading(os.path.expanduser(os.fsdecode(path)), is_random_access=True)
    return Survey(
        reading, {dropped} if isinstance(dropped, str) else set(dropped or ()), group, step
    )


def _dataset(group: Group, survey: Survey, decoders: dict[str, Any]) -> xarray.Dataset:
    variables = {name: xarray.Variable([name], steps) for name, steps in group.step_numbers.items()}
    for name, field in group.fields.items():
        chunks = field.array.chunks[0 if field.has_step_axis else 1 :]
        encoding = {"preferred_chunks": dict(zip(field.dimensions, chunks, strict=True))}
        data = indexing.LazilyIndexedArray(FieldArray(field))
        variables[name] = xarray.Variable(field.dimensions, data, field.attributes, encoding)
    dataset = xarray.decode_cf(xarray.Dataset(variables, attrs=group.attributes), **decoders)
    dataset.encoding["source"] = survey.reading.path
    return dataset
