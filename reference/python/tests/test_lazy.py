"""Lazy arrays, and readers in pickles and threads."""

import pickle
import platform
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bp5
import numpy as np
import pytest
from numpy.testing import assert_array_equal

RUN = np.arange(4 * 6 * 5 * 7.0).reshape(4, 6, 5, 7)
on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the layouts are x86-64's")


@pytest.fixture
def reader(path):
    with bp5.Stream(path, "w") as stream:
        stream.write_attribute("units", "K", "a")
        for step, _ in enumerate(stream.steps(4)):
            for row, rows in (0, 2), (2, 4):
                place = [6, 5, 7], [row, 0, 0], [rows, 5, 7]
                stream.write("a", RUN[step, row : row + rows], *place)
                stream.write("packed", RUN[step, row : row + rows], *place, [("bzip2", {})])
            stream.write("label", f"step {step}")
            stream.write("mine", f"rank 0 in {step}", [bp5.LocalValueDim])
            stream.write("local", [step], count=[1])
            stream.write("growing", np.arange(step + 1))
            if step % 2:
                stream.write("odd", step)
    return bp5.FileReader(path)


def keys(count):
    draw = random.Random(5)

    def item(extent):
        ends = [draw.choice([None, draw.randint(-extent - 1, extent + 1)]) for _ in range(2)]
        cell = draw.randrange(-extent, extent)
        return draw.choice([cell, np.int8(cell), *2 * [slice(*ends, draw.choice([1, 2, -1, -3]))]])

    for _ in range(count):
        key = [item(extent) for extent in RUN.shape]
        first, end = sorted(draw.choices(range(5), k=2))
        key[first:end] = [...]
        key = key if draw.random() < 0.5 else key[:first]
        key.insert(draw.randint(0, len(key)), None)
        yield tuple(item for item in key if item is not None or draw.random() < 0.3)


@pytest.mark.parametrize("name, piece", [("a", 8), ("a", 300), ("a", 1 << 16), ("packed", 0)])
def test_indexing_is_numpys(reader, monkeypatch, name, piece):
    monkeypatch.setattr("bp5._lazy.PIECE_BYTES", piece)
    array = reader[name]
    for key in [0, (1, 2, 3, 4), (1, 2, 3, 4, ...), *keys(300)]:
        assert_array_equal(array[key], RUN[key], strict=True, err_msg=str(key))
        assert type(array[key]) is type(RUN[key])


def test_what_an_array_knows(reader):
    array = reader["a"]
    reader.close()
    assert (array.shape, array.dtype, array.nbytes, len(array)) == (RUN.shape, "f8", RUN.nbytes, 4)
    assert array.chunks == ((1, 1, 1, 1), (2, 4), (5,), (7,)) and array.attrs == {"units": "K"}
    assert np.mean(array) == RUN.mean()
    for key in [4, (0, -7), (0,) * 5, (..., ...), [0, 1], True, 0.5, np.array([1])]:
        with pytest.raises(IndexError):
            array[key]


def test_values_strings_and_what_is_no_array(reader):
    assert reader["odd"][:].tolist() == [1, 3] and reader["odd"][-1] == 3
    assert reader["label"][::-2].tolist() == ["step 3", "step 1"]
    assert reader["mine"][1:3, 0].tolist() == ["rank 0 in 1", "rank 0 in 2"]
    assert "odd" in reader and "even" not in reader and len(reader.keys()) == 7
    for name, error, why in [
        ("even", KeyError, "even"),
        ("local", ValueError, "local array"),
        ("growing", ValueError, r"\[1\] to i64 \[2\]"),
    ]:
        with pytest.raises(error, match=why):
            reader[name]


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="only Linux counts the bytes")
def test_only_what_is_asked_is_read(path):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    with bp5.Stream(path, "w") as stream:
        for _ in stream.steps(4):
            stream.write("a", np.ones((16, 1 << 16)))
    array = bp5.FileReader(path)["a"]
    for key in [(2, 3), (slice(None, None, 3), 0), (1, slice(None, None, -8))]:
        before = bytes_read()
        asked = array[key].nbytes
        assert bytes_read() - before < 1.5 * asked


def test_pickles_open_the_same_dataset_from_any_folder(reader, path, monkeypatch):
    monkeypatch.chdir(Path(path).parent)
    relative = bp5.FileReader("test.bp")
    pickles = pickle.dumps(relative), pickle.dumps(relative["a"])
    monkeypatch.chdir("/")
    copy, array = map(pickle.loads, pickles)
    assert copy.read_attribute("a/units") == "K" and len(pickles[1]) < 1000
    copy.close()
    assert_array_equal(array[2], RUN[2])


def test_a_pickle_does_not_take_another_dataset_for_its_own(reader, path):
    stale = pickle.dumps(reader["a"])
    with bp5.Stream(path, "w") as stream:
        for _ in stream.steps(4):
            stream.write("a", np.ones((9, 9, 9)))
        with pytest.raises(TypeError, match="only readers"):
            pickle.dumps(stream)
    with pytest.raises(bp5.Error, match="replaced"):
        pickle.loads(stale)[0]
    assert pickle.loads(pickle.dumps(bp5.FileReader(path)["a"]))[0].shape == (9, 9, 9)


def write_run(path, cells, mode="w", steps=2, operations=None):
    """Without statistics, so that runs differ only in their data."""
    io = bp5.Adios().declare_io("out")
    io.set_parameter("StatsLevel", "0")
    with bp5.Stream(io, path, mode) as stream:
        for _ in stream.steps(steps):
            stream.write("u", np.full((50, 70), cells), operations=operations)


@pytest.mark.parametrize("operations", [None, [("bzip2", {})]])
@pytest.mark.parametrize("steps", [1, 2, 3])
def test_a_pickle_refuses_another_run_of_the_same_form(path, steps, operations):
    write_run(path, 1, operations=operations)
    late, loop = bp5.FileReader(path)["u"], bp5.Stream(path, "r")
    pickles = [
        pickle.dumps(each) for each in (bp5.FileReader(path), bp5.FileReader(path)["u"], loop)
    ]
    write_run(path, 2, steps=steps, operations=operations)
    reader, array, loop = map(pickle.loads, pickles)
    uses = [lambda: reader.read("u"), lambda: array[0], loop.begin_step]
    if steps <= 2:  # A reader that has read no data takes a longer run for an append.
        uses.append(lambda: pickle.loads(pickle.dumps(late))[0])
    for use in uses:
        with pytest.raises(bp5.Error, match="replaced"):
            use()


def test_a_pickle_outlasts_an_append_and_a_change_of_inodes_and_times(path):
    write_run(path, 1)
    array = pickle.dumps(bp5.FileReader(path)["u"])
    write_run(path, 2, "a")
    shutil.copytree(shutil.move(path, path + ".old"), path, copy_function=shutil.copy)
    assert pickle.loads(array)[:, 0, 0].tolist() == [1, 1]


def test_a_dataset_without_its_data_pickles(reader, path):
    Path(path, "data.0").unlink()
    assert pickle.loads(pickle.dumps(bp5.FileReader(path)))["odd"][:].tolist() == [1, 3]


def test_a_pickled_loop_goes_on_from_its_step(reader, path):
    stream = bp5.Stream(path, "r").steps()
    next(stream), next(stream)
    copy = pickle.loads(pickle.dumps(stream))
    assert [copy.read("label"), *(step.read("label") for step in copy)] == [
        *("step 1", "step 2", "step 3")
    ]


def test_threads_share_a_reader(reader):
    def read(key):
        assert reader.read_attribute("a/units") == "K"
        assert_array_equal(reader.read("a", [1, 0, 0], [1, 1, 2]), RUN[0, 1:2, :1, :2])
        assert_array_equal(reader["packed"][key], RUN[key])

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(read, keys(200)))


@on_x86_64
def test_long_doubles_of_this_layout_are_numpys(golden):
    reader = bp5.FileReader(golden / "adios2-2.12.1/x86_64-mingw/long-double.bp")
    assert_array_equal(reader["ld"][::3], np.longdouble([1.5, 4.5, 7.5, 10.5]), strict=True)
    assert reader.read("ld_array", [2], [1]) == np.longdouble(1) / 3 != 1 / 3
    reader = bp5.FileReader(golden / "adios2-2.12.1/x86_64-linux/rare-types.bp")
    assert_array_equal(reader.read_attribute("ald"), np.longdouble([1.5, -2.25]), strict=True)


@on_x86_64
@pytest.mark.parametrize("machine", ["aarch64-linux", "s390x-linux"])
def test_long_doubles_of_another_layout_are_not_misread(golden, machine):
    reader = bp5.FileReader(golden / f"adios2-2.10.2/{machine}/long-double.bp")
    for name, key in ("ld", 0), ("ld_array", ...), *(("ld_array", (0, cell)) for cell in range(3)):
        with pytest.raises(bp5.Error, match="look like binary128"):
            reader[name][key]
