"""The engine "bp5" of `xarray.open_dataset` and `open_datatree`. xarray imports this module."""

import os
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import xarray
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from bp5._groups import Field, Group, Survey
from bp5._reading import Reading

Names = str | Iterable[str] | None
INDEX = "md.idx"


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
            os.path.isfile(os.path.join(_folder(os.fsdecode(filename_or_obj)), name))
            for name in (INDEX, "mmd.0")
        )

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: Names = None,
        group: str | None = None,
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
        group: str | None = None,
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
        self.field, self.shape, self.dtype = field, field.shape, field.array.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        basic = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, basic, self.field.read)


def _survey(path: Any, dropped: Names, group: str | None, step: int | None) -> Survey:
    path = os.path.expanduser(os.fsdecode(path))
    reading = Reading(_folder(path), is_random_access=True)
    _warn_of_stale_keys(path)
    names = {dropped} if isinstance(dropped, str) else set(dropped or ())
    return Survey(reading, names, group or "", step)


def _folder(path: str) -> str:
    folder, name = os.path.split(path)
    return (folder or ".") if name == INDEX and os.path.isfile(path) else path


def _warn_of_stale_keys(path: str) -> None:
    """xarray names dask's arrays after the arguments and the path's time, and asks no back end.

    A commit changes the time of the index, but not that of the folder.
    """
    index = os.path.join(_folder(path), INDEX)
    with suppress(OSError):
        first = _first_revision(os.path.abspath(index), path, os.path.getmtime(path))
        if first != _revision(index) and "dask.array" in sys.modules:
            message = (
                f"{path!r} has changed since it was opened before, but with chunks= dask takes the"
                f" arrays of both openings for the same; open {index!r} to tell them apart"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=5)


def _revision(index: str) -> tuple[int, int]:
    status = os.stat(index)
    return status.st_size, status.st_mtime_ns


@lru_cache(maxsize=4096)
def _first_revision(index: str, *token: object) -> tuple[int, int]:
    return _revision(index)


def _dataset(group: Group, survey: Survey, decoders: dict[str, Any]) -> xarray.Dataset:
    variables = {name: xarray.Variable([name], steps) for name, steps in group.step_numbers.items()}
    chunks = group.chunks()
    for name, field in group.fields.items():
        encoding = {"preferred_chunks": {each: chunks[each] for each in field.dimensions}}
        data = indexing.LazilyIndexedArray(FieldArray(field))
        variables[name] = xarray.Variable(field.dimensions, data, field.attributes, encoding)
    dataset = xarray.decode_cf(xarray.Dataset(variables, attrs=group.attributes), **decoders)
    dataset.encoding["source"] = survey.reading.path
    return dataset
