"""The engine "bp5" of xarray, alone and on a cluster of dask's."""

import os
import pickle
import runpy
import sys
from pathlib import Path

import bp5
import numpy as np
import pytest
from numpy.testing import assert_array_equal

xarray = pytest.importorskip("xarray")
HERE = Path(__file__).parent
GRID = np.arange(24.0).reshape(6, 4)


def write(path, steps, variables, attributes=()):
    """`variables` gives a step's content by name."""
    with bp5.Stream(path, "w") as stream:
        for name, value in dict(attributes).items():
            stream.write_attribute(name, value)
        for step, _ in enumerate(stream.steps(steps)):
            for name, content in variables(step).items():
                stream.write(name, content)


def test_a_dataset_is_lazy_and_its_chunks_are_the_blocks(path):
    with bp5.Stream(path, "w") as stream:
        stream.write_attribute("title", "run")
        stream.write_attribute("units", "K", "heat")
        stream.write_attribute("dimensions", "y x", "heat")
        for step, _ in enumerate(stream.steps(3)):
            for y, height in (0, 2), (2, 4):
                for x in 0, 2:
                    block = GRID[y : y + height, x : x + 2] + step
                    stream.write("heat", block, [6, 4], [y, x], [height, 2])
            stream.write("label", f"step {step}")
    run = xarray.open_dataset(path, engine="bp5", chunks={})
    assert run.attrs == {"title": "run"} and run.heat.attrs == {"units": "K"}
    assert run.heat.chunksizes == {"step": (1, 1, 1), "y": (2, 4), "x": (2, 2)}
    assert_array_equal(pickle.loads(pickle.dumps(run)).heat.mean("step"), GRID + 1)
    assert run.label.values.tolist() == ["step 0", "step 1", "step 2"]

    backend = xarray.backends.list_engines()["bp5"]
    assert backend.guess_can_open(Path(path)) and not backend.guess_can_open(HERE)
    plain = xarray.open_dataset(Path(path), engine="bp5", drop_variables="label")
    assert list(plain) == ["heat"]
    assert_array_equal(
        plain.heat.isel(step=-1, y=[4, 1], x=slice(None, None, -2)), GRID[[4, 1], ::-2] + 2
    )
    Path(path, "data.0").write_bytes(b"")
    assert xarray.open_dataset(path, engine="bp5").heat.shape == (3, 6, 4)


def test_the_decoders_of_xarray_apply(path):
    attributes = {"a/scale_factor": 0.5, "a/_FillValue": -1, "t/units": "days since 2000-01-01"}
    write(path, 2, lambda step: {"a": [-1, 4], "t": step}, attributes)
    run = xarray.open_dataset(path, engine="bp5")
    assert_array_equal(run.a[0], [np.nan, 2])
    assert run.t[1] == np.datetime64("2000-01-02")
    assert_array_equal(xarray.open_dataset(path, engine="bp5", decode_cf=False).a[0], [-1, 4])


def test_variables_of_some_steps_have_a_dimension_of_their_own(path):
    write(
        path, 4, lambda step: {"step": 10 * step} | ({"u": step, "v": [step]} if step % 2 else {})
    )
    run = xarray.open_dataset(path, engine="bp5")
    assert run.step.values.tolist() == [0, 10, 20, 30] and run.step_1.values.tolist() == [1, 3]
    assert run.u.dims == ("step_1",) and run.v.dims == ("step_1", "dim_1_1")


def test_a_coordinate_that_moves_keeps_its_steps(path):
    def variables(step):
        return {"x": [step, 9], "y": [np.nan, 1, 2], "u": np.ones((2, 3))}

    write(path, 3, variables, {"x/dimensions": "x", "y/dimensions": "y", "u/dimensions": "x y"})
    for run in xarray.open_dataset(path, engine="bp5"), xarray.open_datatree(path, engine="bp5"):
        assert run["x"].dims == ("step", "x") and run["y"].dims == ("y",)
        assert run["u"].isel(step=2).x.values.tolist() == [2, 9]
    assert xarray.open_dataset(path, engine="bp5", step=1).x.values.tolist() == [1, 9]


def test_chunks_agree_along_each_dimension(path):
    with bp5.Stream(path, "w") as stream:
        for step, _ in enumerate(stream.steps(3)):
            stream.write("t", step)
            stream.write("whole", np.ones(4))
            for start in 0, 2:
                stream.write("halves", np.ones(2), [4], [start], [2])
    run = xarray.open_dataset(path, engine="bp5", chunks={})
    assert run.chunks == {"step": (1, 1, 1), "dim_1_4": (2, 2)}
    assert run.map_blocks(lambda part: part).t.values.tolist() == [0, 1, 2]


@pytest.mark.parametrize("mode", ["a", "w"])
def test_dask_tells_the_states_of_a_run_apart_by_its_index(path, mode):
    def last(name):
        return xarray.open_dataset(name, engine="bp5", step=-1, chunks={}).u

    write(path, 2, lambda step: {"u": [step]})
    index, folder = Path(path, "md.idx"), os.stat(path)
    os.utime(index, (0, 0))  # The clock of a file system is coarse.
    before = last(index).persist()
    last(path)
    with bp5.Stream(path, mode) as stream:
        stream.write("u", [50])
    os.utime(path, ns=(folder.st_atime_ns, folder.st_mtime_ns))
    assert (last(index) - before).values.tolist() == [49]
    with pytest.warns(RuntimeWarning, match="md.idx"):
        last(path)


def test_a_group_may_have_a_coordinate_of_its_own(path):
    def variables(step):
        grids = {"x": [0, 1], "ions/x": [5, 6], "ions/hot/u": [1, 1], "same/x": [0, 1]}
        return {"step": 10 * step, "ions/step": 5 * step, "same/step": 10 * step} | grids

    write(path, 2, variables, {f"{n}/dimensions": "x" for n in variables(0) if "step" not in n})
    with pytest.warns(RuntimeWarning, match="(?s)'ions/step'.*'ions/x'"):
        tree = xarray.open_datatree(path, engine="bp5", group=None)
    u = tree["ions/hot/u"]
    assert u.dims == ("step_ions", "x_ions") and tree["same/x"].dims == ("x",)
    assert u.step_ions.values.tolist() == [0, 5] and u.x_ions.values.tolist() == [5, 6]
    assert "ions/step" in xarray.open_dataset(path, engine="bp5", group=None)


@pytest.mark.parametrize("name", ["step", "step_1"])
def test_an_axis_cannot_have_the_name_of_the_steps(path, name):
    write(path, 2, lambda _: {"u": [1, 2, 3]}, {"u/dimensions": name})
    with pytest.warns(RuntimeWarning, match="'u' names an axis"):
        assert xarray.open_dataset(path, engine="bp5").u.dims == ("step", "dim_1_3")
    assert xarray.open_dataset(path, engine="bp5", step=0).u.dims == (name,)


def test_a_value_may_have_the_name_of_a_dimension(path):
    write(path, 2, lambda _: {"u": [1, 2, 3], "x": 7}, {"u/dimensions": "x"})
    with pytest.warns(RuntimeWarning, match="'x' cannot be the coordinate"):
        run = xarray.open_dataset(path, engine="bp5", step=0)
    assert run.u.dims == ("x_",) and run.x == 7


def test_what_does_not_fit_is_named(path):
    with bp5.Stream(path, "w") as stream:
        for step, _ in enumerate(stream.steps(2)):
            stream.write("local", [1, 2], count=[2])
            stream.write("growing", np.arange(step + 1))
            stream.write_attribute("time", step)
            for name, size in ("short", 2), ("wide", 3):
                stream.write(name, np.zeros(size))
                stream.write_attribute("dimensions", ["x"], name)
    with pytest.warns(RuntimeWarning) as caught:
        run = xarray.open_dataset(path, engine="bp5")
    assert set(run) == {"short", "wide"} and run.wide.attrs == {"dimensions": ["x"]}
    for name in "local", "growing", "time", "wide":
        assert repr(name) in str(caught[0].message)
    first = xarray.open_dataset(path, engine="bp5", step=0, drop_variables=["local", "wide"])
    assert first.growing.shape == (1,) and first.time == 0


def test_names_with_slashes_make_a_tree(path):
    variables = {"t": 1, "/fields/E/x": GRID, "fields/rho": GRID[0], "fields": 2}
    attributes = {"/fields/E/unit": "V/m", "/fields/E/x/scale": 2, "notes/by": "me"}
    write(path, 2, lambda _: variables, attributes)
    with pytest.warns(RuntimeWarning, match="'fields' has the path of a group"):
        tree = xarray.open_datatree(path, engine="bp5")
    assert set(tree.groups) == {"/", "/fields", "/fields/E", "/notes"}
    assert tree["fields/E"].attrs == {"unit": "V/m"} and tree["fields/E/x"].attrs == {"scale": 2}
    assert_array_equal(tree["fields/E/x"][1], GRID)
    assert set(xarray.open_dataset(path, engine="bp5")) == set(variables)
    assert set(xarray.open_dataset(path, engine="bp5", group="fields")) == {"E/x", "rho"}
    with pytest.raises(ValueError, match="no group 'absent'"):
        xarray.open_dataset(path, engine="bp5", group="absent")


@pytest.mark.filterwarnings("ignore:not all of", "ignore:only 1 of the steps")
def test_the_golden_datasets_load_but_for_those_that_are_wrong_or_foreign(golden):
    datasets, refused = list(golden.glob("*/*/*.bp")), set()
    for dataset in datasets:
        try:
            xarray.open_dataset(dataset, engine="bp5").load()
            xarray.open_datatree(dataset, engine="bp5")
        except bp5.Error:
            refused.add(dataset.stem)
    assert len(datasets) > 20 and refused == {"png-pixels", "32-bit", "long-double"}


def test_the_warpx_example(golden, tmp_path, monkeypatch):
    dataset = golden / "warpx-26.10" / "x86_64-linux" / "variable-based.bp"
    picture = tmp_path / "field.png"
    monkeypatch.setattr(sys, "argv", ["warpx.py", str(dataset), str(picture)])
    field = runpy.run_path(str(HERE.parent / "examples" / "warpx.py"))["field"]
    assert_array_equal(field, bp5.FileReader(dataset)["/data/fields/E/x"][-1])
    assert field.dims == ("z", "x") and float(field.x[0]) == pytest.approx(-1.875e-5)
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_a_cluster_reduces_more_than_its_memory(path):
    from distributed import Client, LocalCluster

    steps, rows, columns, limit = 72, 2048, 2048, 384 << 20
    plane = np.arange(rows * columns, dtype="f8").reshape(rows, columns) % 1000
    with bp5.Stream(path, "w") as stream:
        for step, _ in enumerate(stream.steps(steps)):
            for row in range(0, rows, 512):
                block = plane[row : row + 512] + step
                stream.write("a", block, plane.shape, [row, 0], block.shape)
    array = xarray.open_dataset(path, engine="bp5", chunks={}).a
    assert array.nbytes == 6 * limit

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    try:
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=limit, **local) as cluster,
            Client(cluster) as client,
        ):
            workers = set(client.nthreads())
            totals = array.sum(array.dims[1:]).compute()
            assert set(client.nthreads()) == workers, "a worker was killed for its memory"
    finally:
        Path(path, "data.0").unlink()
    assert_array_equal(totals, plane.sum() + plane.size * np.arange(steps))
