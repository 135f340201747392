"""openPMD-api itself reads what `bp5 salvage` and `bp5 repair` leave. ci/damage.sh runs this."""

import os
import shutil
import struct
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openpmd_api as pmd
import pytest

WARPX = Path(__file__).parents[3] / "golden/datasets/warpx-26.10/x86_64-linux"
ITERATIONS = [0, 100, 200, 300]
HEADER_BYTES, ACTIVE_FLAG = 64, 39

Fields = dict[int, dict[str, list[float]]]


def bp5(*arguments: object) -> str:
    command = [os.environ["BP5"], *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=60).stdout


def write(path: Path, encoding: str, access: pmd.Access, iterations: list[int]) -> None:
    engine = {"parameters": {"StatsLevel": "1"}}
    series = pmd.Series(
        str(path), access, {"iteration_encoding": encoding, "adios2": {"engine": engine}}
    )
    for number in iterations:
        iteration = series.write_iterations()[number]
        for axis, offset in [("x", 1.0), ("y", 2.0)]:
            cells = number + offset + np.arange(64.0)
            component = iteration.meshes["E"][axis]
            component.reset_dataset(pmd.Dataset(cells.dtype, cells.shape))
            component.store_chunk(cells)
        iteration.close()
    series.close()


def read(path: Path, access: pmd.Access) -> Fields:
    """The meshes of each iteration that openPMD-api lists."""
    series, found = pmd.Series(str(path), access), {}
    for iteration in series.read_iterations():
        chunks = {
            f"{name}/{axis}": component.load_chunk()
            for name, mesh in iteration.meshes.items()
            for axis, component in mesh.items()
        }
        iteration.close()
        found[iteration.iteration_index] = {k: v.ravel().tolist() for k, v in chunks.items()}
    series.close()
    return found


def zero_data_of(path: Path, iteration: int) -> None:
    cells = (iteration + 1.0 + np.arange(64.0)).tobytes()
    (path / "data.0").write_bytes((path / "data.0").read_bytes().replace(cells, bytes(len(cells))))


def kill_before_the_last_index_record(path: Path) -> None:
    index = bytearray((path / "md.idx").read_bytes())
    last = end = HEADER_BYTES
    while end < len(index):
        last, end = end, end + 9 + struct.unpack_from("<Q", index, end + 1)[0]
    index[ACTIVE_FLAG] = 1
    (path / "md.idx").write_bytes(index[:last])


def salvaged(path: Path) -> Path:
    bp5("salvage", path, path.with_stem("saved"))
    return path.with_stem("saved")


def repaired(path: Path) -> Path:
    bp5("repair", "--data", "--drop-lost", path)
    return path


each_encoding = pytest.mark.parametrize("encoding", ["group_based", "variable_based"])
each_access = pytest.mark.parametrize("access", [pmd.Access.read_only, pmd.Access.read_linear])


@each_encoding
@each_access
@pytest.mark.parametrize("rescued", [salvaged, repaired])
@pytest.mark.parametrize("lost", [0, 1, 3])
def test_a_lost_step_costs_only_its_own_iteration(
    tmp_path: Path, encoding: str, access: pmd.Access, rescued: Callable[[Path], Path], lost: int
) -> None:
    path = tmp_path / "run.bp5"
    write(path, encoding, pmd.Access.create, ITERATIONS)
    expected = read(path, access)
    assert list(expected) == ITERATIONS
    del expected[ITERATIONS[lost]]

    zero_data_of(path, ITERATIONS[lost])
    found = read(rescued(path), access)
    # A step that stays for the sake of later ones may be listed, but with no meshes.
    assert lost == 3 or not found.pop(ITERATIONS[lost], None)
    assert found == expected


@each_access
def test_warpx_keeps_its_iterations_after_a_gap(tmp_path: Path, access: pmd.Access) -> None:
    path = Path(shutil.copytree(WARPX / "variable-based.bp", tmp_path / "run.bp5"))
    first, _, last = read(path, access).items()
    with open(path / "data.0", "r+b") as data:
        data.seek(49152)
        data.write(bytes(4096))
    found = read(salvaged(path), access)
    assert [item for item in found.items() if item[1]] == [first, last]


@each_access
@pytest.mark.parametrize("options", [[], ["--renumber"]])
@pytest.mark.parametrize("page, lost", [(0, 0), (6, 3)])
def test_a_zeroed_page_of_metadata_costs_only_its_own_iteration(
    tmp_path: Path, access: pmd.Access, options: list[str], page: int, lost: int
) -> None:
    path = Path(shutil.copytree(WARPX / "variable-based.bp", tmp_path / "run.bp5"))
    expected = read(path, access)
    del expected[lost]
    with open(path / "md.0", "r+b") as metadata:
        metadata.seek(4096 * page)
        metadata.write(bytes(4096))
    bp5("salvage", *options, path, tmp_path / "saved.bp5")
    found = read(tmp_path / "saved.bp5", access)
    assert {number: meshes for number, meshes in found.items() if meshes} == expected


def test_a_single_step_that_is_8_bytes_short_keeps_its_meshes(tmp_path: Path) -> None:
    path = Path(shutil.copytree(WARPX / "file-based.bp", tmp_path / "run.bp5"))
    expected = read(path, pmd.Access.read_only)
    os.truncate(path / "data.0", (path / "data.0").stat().st_size - 8)
    assert "weighting" in bp5("salvage", "--partial", path, tmp_path / "saved.bp5")
    assert read(tmp_path / "saved.bp5", pmd.Access.read_only) == expected


@each_encoding
def test_a_job_restarts_from_a_repaired_series(tmp_path: Path, encoding: str) -> None:
    path, sound = tmp_path / "run.bp5", tmp_path / "sound.bp5"
    write(sound, encoding, pmd.Access.create, ITERATIONS)
    write(path, encoding, pmd.Access.create, ITERATIONS[:3])
    kill_before_the_last_index_record(path)

    assert "not safe until it is repaired" in bp5("check", path)
    bp5("repair", path)
    write(path, encoding, pmd.Access.append, ITERATIONS[2:])
    assert read(path, pmd.Access.read_linear) == read(sound, pmd.Access.read_linear)
