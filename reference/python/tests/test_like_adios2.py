"""The same scripts under `adios2` and `bp5`, each also reading the other's files."""

from importlib import import_module

import numpy as np
import pytest

PAIRS = [(writer, reader) for writer in ("adios2", "bp5") for reader in ("adios2", "bp5")]
GRID = np.arange(12.0).reshape(4, 3)
ATTRIBUTES = {
    "count": 3,
    "ratio": 0.25,
    "narrow": np.float32(1.5),
    "phase": 1 + 2j,
    "title": "run 7",
    "axes": ["x", "y"],
    "sizes": [4, 3],
    "origin": np.array([0.5, 1.5], "f4"),
}


def write_run(adios2, path, mode, steps):
    with adios2.Stream(path, mode) as stream:
        for name, value in ATTRIBUTES.items():
            stream.write_attribute(name, value)
        for _ in stream.steps(len(steps)):
            step = steps[stream.loop_index()]
            for row in (0, 2):
                stream.write("grid", GRID[row : row + 2] + step, [4, 3], [row, 0], [2, 3])
            stream.write_attribute("units", "K", "grid")
            stream.write("step", step)
            stream.write("label", f"step {step}")
            stream.write("list", [step, 7])
            stream.write("mine", np.array([step], "u2"), [adios2.LocalValueDim])
            for size in (1, 2):
                stream.write("local", np.full(size, step, "i4"), [], [], [size])
                stream.write("rows", GRID[:size], [adios2.JoinedDim, 3], [], [size, 3])
            stream.write("packed", GRID.ravel(), [4, 3], [0, 0], [4, 3], [("bzip2", {})])
            if step == 1:
                stream.write("once", 0.5)


@pytest.fixture(params=PAIRS, ids="-to-".join)
def adios2(request, path):
    """The reading module, once the writing one has made a dataset of three steps."""
    writer, reader = map(import_module, request.param)
    write_run(writer, path, "w", [0, 1])
    write_run(reader, path, "a", [2])
    return reader


def same(found, expected, dtype=None):
    np.testing.assert_array_equal(found, np.array(expected, dtype), strict=True)


def test_a_loop_over_steps(adios2, path):
    with adios2.Stream(path, "r") as stream:
        assert stream.available_variables() == {} and stream.num_steps() == 3
        for step, _ in enumerate(stream.steps()):
            assert stream.current_step() == step
            assert ("once" in stream.available_variables()) == (step == 1)
            same(stream.read("grid"), GRID + step)
            same(stream.read("grid", [1, 1], [2, 2]), GRID[1:3, 1:] + step)
            same(stream.read("step"), step)
            same(stream.read("list"), [step, 7])
            same(stream.read("mine"), [step], "u2")
            same(stream.read("local", block_id=1), [step, step], "i4")
            same(stream.read("rows"), GRID[[0, 0, 1]])
            same(stream.read("packed"), GRID)
            assert stream.read("label") == f"step {step}"
            assert stream.minmax("grid") == (step, step + 11)
        assert step == 2 and stream.step_status() == adios2.StepStatus.EndOfStream


def test_explicit_steps(adios2, path):
    stream, buffer, totals = adios2.Stream(path, "r"), np.empty((4, 3)), []
    while stream.begin_step() == adios2.StepStatus.OK:
        stream.read_in_buffer("grid", buffer, defer_read=True)
        stream.read_complete()
        totals.append(buffer.sum())
        stream.end_step()
    stream.close()
    assert totals == [66, 78, 90]


def test_random_access(adios2, path):
    with adios2.FileReader(path) as stream:
        same(stream.read("step"), [0])
        same(stream.read("once"), 0.5)
        same(stream.read("step", step_selection=[1, 2]), [1, 2])
        same(stream.read("grid", step_selection=[1, 2]), np.vstack([GRID + 1, GRID + 2]))
        grid = stream.inquire_variable("grid")
        assert (grid.name(), grid.type(), grid.shape(), grid.steps()) == (
            "grid",
            "double",
            [4, 3],
            3,
        )
        grid.set_selection([[3, 0], [1, 2]])
        grid.set_step_selection([2, 1])
        assert (grid.start(), grid.count(), grid.selection_size()) == ([3, 0], [1, 2], 2)
        same(stream.read(grid), [[11.0, 12.0]])
        assert stream.inquire_variable("absent") is None
        with pytest.raises(ValueError):
            stream.read("absent")


def test_listings(adios2, path):
    with adios2.Stream(path, "rra") as stream:
        facts = stream.available_variables()["grid"]
        assert (float(facts.pop("Min")), float(facts.pop("Max"))) == (0, 13)
        assert facts == {
            "AvailableStepsCount": "3",
            "Shape": "4, 3",
            "SingleValue": "false",
            "Type": "double",
        }
        blocks = stream.all_blocks_info("grid")[2]
        assert [(b["Start"], b["Count"]) for b in blocks] == [("0,0", "2,3"), ("2,0", "2,3")]
        units = {"Elements": "1", "Type": "string", "Value": '"K"'}
        assert stream.available_attributes("grid") == {"units": units}
        sizes = {"Elements": "2", "Type": "int32_t", "Value": "{ 4, 3 }"}
        assert stream.available_attributes()["sizes"] == sizes
        assert stream.read_attribute_string("units", "grid") == "K"
        for name, value in ATTRIBUTES.items():
            same(stream.read_attribute(name), value, "i4" if name == "sizes" else None)
        with pytest.raises(KeyError):
            stream.read_attribute("absent")
