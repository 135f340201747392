"""Where this package is stricter than ADIOS2, or goes further."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from pathlib import Path

import bp5
import numpy as np
import pytest


def series(path, name="t"):
    with bp5.Stream(path, "r") as stream:
        return [stream.read(name).tolist() for _ in stream.steps()]


def write_series(path, values, mode="w"):
    with bp5.Stream(path, mode) as stream:
        for value, _ in zip(values, stream.steps(len(values)), strict=True):
            stream.write("t", value)


def test_a_variable_keeps_its_type(path):
    with pytest.raises(TypeError, match="i64.*f64"):
        write_series(path, [0, 0.5])
    with pytest.raises(TypeError, match="i64.*f64"):
        write_series(path, [0.5], "a")
    assert series(path) == [0]
    write_series(path, [np.float32(0.5), 1, 0.25, float("nan")])
    assert str(series(path)) == "[0.5, 1.0, 0.25, nan]"
    with pytest.raises(TypeError, match="f32.*f64"):
        write_series(path, [np.float32(0.5), 0.1])


def test_an_array_without_a_shape_may_change_its_size(path):
    write_series(path, [np.arange(2), np.arange(4), [7]])
    assert series(path) == [[0, 1], [0, 1, 2, 3], [7]]


def test_an_exception_leaves_whole_steps_in_a_closed_dataset(path):
    with pytest.raises(KeyError), bp5.Stream(path, "w") as stream:
        for step, _ in enumerate(stream.steps(5)):
            stream.write("t", np.full(100_000, step))
            {0: 0, 1: 0}[step]
    write_series(path, [np.array([9])], "a")
    assert [step[0] for step in series(path)] == [0, 1, 9]


@pytest.mark.parametrize("restarter", ["bp5", "adios2"])
@pytest.mark.parametrize("cells", [0, 1, 1_000_000])
def test_an_exception_in_the_first_step_commits_none(path, restarter, cells):
    with pytest.raises(KeyError), bp5.Stream(path, "w") as stream:
        stream.begin_step()
        if cells:
            stream.write("t", np.zeros(cells))
        raise KeyError
    with import_module(restarter).Stream(path, "a") as stream:
        stream.write("t", 10 + stream.current_step())
    assert series(path) == [10]


def test_close_commits_the_begun_step_even_during_an_exception(path):
    with pytest.raises(KeyError), closing(bp5.Stream(path, "w")) as stream:
        stream.write("t", 1)
        raise KeyError
    assert series(path) == [1]


def test_a_writer_that_is_dropped_commits_no_step(path):
    bp5.Stream(path, "w").begin_step()
    write_series(path, [7], "a")
    assert series(path) == [7]


@pytest.mark.parametrize(
    "numbers, dtype",
    [
        ([2**63 + 1, 1], "u8"),
        ((1, 2**64 - 1), "u8"),
        ([[2**63 + 1], [1]], "u8"),
        ([np.uint64(2**53 + 1), -1], "i8"),
        ([np.array([2**53 + 1], "u8"), np.array([1], "i8")], "i8"),
        ([2**60, 0.5], "f8"),
    ],
)
def test_integers_in_a_list_stay_exact(path, numbers, dtype):
    with bp5.Stream(path, "w") as stream:
        stream.write("a", numbers)
        stream.write("a", numbers)
        stream.write_attribute("b", numbers)
    with bp5.FileReader(path) as stream:
        expected = np.array(numbers, object).ravel().tolist()
        for found in stream.read("a"), stream.read_attribute("b"):
            assert found.dtype == dtype and found.ravel().tolist() == expected


@pytest.mark.parametrize("numbers", [[2**63 + 1, -1], [2**53 + 1, 0.5], [2**53 + 1, 1j]])
def test_a_list_that_no_type_holds_is_refused(path, numbers):
    with bp5.Stream(path, "w") as stream:
        stream.write("known", [0.5, 0.5])
        for call, name in (
            (stream.write, "a"),
            (stream.write, "known"),
            (stream.write_attribute, "a"),
        ):
            with pytest.raises(TypeError, match=str(numbers[0])):
                call(name, numbers)


def test_threads_write_to_one_stream(path):
    def write_row(row):
        stream.write("a", np.full((1, 100_000), row), [64, 100_000], [row, 0], [1, 100_000])
        stream.write_attribute(f"row {row}", row)

    with bp5.Stream(path, "w") as stream, ThreadPoolExecutor(8) as threads:
        for _ in stream.steps(2):
            list(threads.map(write_row, range(64)))
    with bp5.FileReader(path) as stream:
        assert (stream["a"][:] == np.arange(64)[:, None]).all() and len(stream["a"]) == 2
        assert len(stream.available_attributes()) == 64


def test_a_reader_answers_while_another_thread_waits_for_a_step(path):
    with bp5.Stream(path, "w") as writer, ThreadPoolExecutor(1) as threads:
        writer.write("t", 0)
        writer.end_step()
        reader = bp5.Stream(path, "r")
        reader.begin_step(), reader.end_step()
        waiting = threads.submit(reader.begin_step, timeout=0.3)
        while not waiting.done():
            assert reader.num_steps() == 1
        assert waiting.result() == bp5.StepStatus.NotReady


def test_a_refused_write_leaves_the_step_as_it_was(path):
    with bp5.Stream(path, "w") as stream:
        for error, arguments in [
            (RuntimeWarning, ([1, 2], [2], [1], [2])),
            (ValueError, ([1, 2], [2], [-1], [2])),
            (ValueError, ([1, 2], [], [1], [2])),
            (ValueError, ([[1, 2]], [bp5.JoinedDim, 3], [], [1, 2])),
            (ValueError, ([1, 2], [bp5.LocalValueDim])),
            (ValueError, ([1.0], [1], [0], [1], [("zfp", {})])),
            (ValueError, ("zero\0",)),
            (TypeError, ([1, 2], [2.0], [0], [2])),
            (TypeError, (None,)),
            (TypeError, (2**70,)),
            (TypeError, (["a", "b"],)),
        ]:
            with pytest.raises(error):
                stream.write("t", *arguments)
        stream.write("t", 1.5)
    assert series(path) == [1.5]


def test_attributes_outside_a_step_are_stored_or_refused(path):
    with bp5.Stream(path, "w") as stream:
        stream.write_attribute("alone", 1)
    with bp5.Stream(path, "a") as stream:
        stream.write_attribute("appended", 2)
    with pytest.raises(ValueError, match=r"\['late'\]"), bp5.Stream(path, "a") as stream:
        stream.write_attribute("early", 3)
        for step, _ in enumerate(stream.steps(2)):
            stream.write_attribute("changing", step)
        stream.write_attribute("early", 3)
        stream.write_attribute("late", 4)
    with bp5.FileReader(path) as stream:
        found = {name: stream.read_attribute(name) for name in stream.available_attributes()}
    assert found == {"alone": 1, "appended": 2, "early": 3, "changing": 1}


def test_strings_keep_their_bytes_in_every_step(path):
    write_series(path, ["é", "\udcff", ""])
    with bp5.FileReader(path) as stream:
        assert stream.read("t", step_selection=[0, 3]) == ["é", "\udcff", ""]


def test_a_selection_lasts_for_one_read(path):
    write_series(path, [np.arange(4), np.arange(4, 8)])
    with bp5.FileReader(path) as stream:
        assert stream.read("t", [1], [2], step_selection=[1, 1]).tolist() == [5, 6]
        assert stream.read("t").tolist() == [0, 1, 2, 3]
        for selection in [{"start": [3], "count": [2]}, {"start": [1]}, {"block_id": 1}]:
            with pytest.raises(ValueError):
                stream.read("t", **selection)
        with pytest.raises(ValueError, match="has 2"):
            stream.read("t", step_selection=[1, 2])


def test_a_box_lies_in_the_selected_block_and_is_not_left_on_the_variable(path):
    with bp5.Stream(path, "w") as stream:
        for step, _ in enumerate(stream.steps(2)):
            for start in 0, 2:
                stream.write("t", np.arange(start, start + 2) + 4 * step, [4], [start], [2])
    with bp5.FileReader(path) as stream:
        variable = stream.inquire_variable("t")
        assert stream.read(variable, [1], [1], block_id=1, step_selection=[1, 1]).tolist() == [7]
        assert stream.read(variable).tolist() == [0, 1, 2, 3]
        with pytest.raises(ValueError):
            stream.read(variable, count=[1])


def test_a_reader_waits_for_a_live_writer_only_when_asked(path):
    writer = bp5.Stream(path, "w")
    with pytest.raises(bp5.Error, match="another writer"):
        bp5.Stream(path, "w")
    writer.write("t", 0)
    writer.end_step()
    with pytest.warns(RuntimeWarning, match="has not closed"):
        assert series(path) == [0]

    with bp5.Stream(path, "r") as reader:
        steps = reader.steps(timeout=60)
        assert next(steps).read("t") == 0
        # This thread can close the writer only if the waiting reader lets go of the GIL.
        threading.Timer(0.05, lambda: (writer.write("t", 1), writer.close())).start()
        assert [step.read("t") for step in steps] == [1]


def test_a_step_whose_data_lags_is_waited_for_and_never_skipped(path):
    with bp5.Stream(path, "w") as writer:
        writer.write("t", np.arange(4))
        writer.end_step()
        data = Path(path, "data.0")
        whole = data.read_bytes()
        data.write_bytes(b"")
        reader = bp5.Stream(path, "r")
        with pytest.raises(bp5.Error, match="data.0"):
            reader.begin_step()
        threading.Timer(0.25, data.write_bytes, [whole]).start()
        assert reader.begin_step(timeout=60) == bp5.StepStatus.OK


def test_damage_is_an_error_that_names_the_file(path):
    with pytest.raises(bp5.Error, match="does not exist"):
        bp5.FileReader(path)
    write_series(path, [np.arange(4), np.arange(4)])
    data = Path(path, "data.0")
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(bp5.Error, match="data.0 .*cut short"):
        series(path)


def test_calls_out_of_order(path):
    with pytest.raises(ValueError, match="mode"):
        bp5.Stream(path, "x")
    with bp5.Stream(Path(path), "w") as stream:
        for call in [stream.end_step, stream.steps, stream.num_steps]:
            with pytest.raises(RuntimeError):
                call()
        assert [stream.begin_step().name for _ in range(2)] == ["OK", "OtherError"]
    stream.close()
    with pytest.raises(ValueError, match="closed"):
        stream.write("t", 1)


def test_a_forgotten_step_is_reported(path):
    with pytest.warns(RuntimeWarning, match="never closed"):
        bp5.Stream(path, "w").write("t", 1)


def test_an_appended_run_goes_on_counting_steps(path):
    numbers = []
    for _ in range(2):
        with bp5.Stream(path, "a") as stream:
            numbers += [stream.current_step() for _ in stream.steps(2)]
    assert numbers == [0, 1, 2, 3]


def test_a_plane_reads_into_a_buffer_without_the_thin_axis(path):
    cube, plane = np.arange(24.0).reshape(2, 3, 4), np.zeros((2, 3))
    with bp5.Stream(path, "w") as stream:
        stream.write("a", cube)
    bp5.FileReader(path).read_in_buffer("a", plane, [0, 0, 1], [2, 3, 1])
    np.testing.assert_array_equal(plane, cube[:, :, 1])


def test_a_flattened_local_string_reads_as_a_number_does(path):
    io = bp5.Adios().declare_io("flat")
    io.set_parameter("FlattenSteps", "on")
    with bp5.Stream(io, path, "w") as stream:
        for step, _ in enumerate(stream.steps(2)):
            stream.write("number", step, [bp5.LocalValueDim])
            stream.write("text", str(step), [bp5.LocalValueDim])
    with bp5.FileReader(path) as reader:
        assert (reader.read("number").tolist(), reader.read("text")) == ([1], ["1"])
        assert reader.read("text", block_id=0) == ["0"]


def test_a_block_past_the_shape_is_stored_with_a_warning(path):
    with bp5.Stream(path, "w") as stream, pytest.warns(RuntimeWarning, match="past the") as seen:
        stream.write("v", np.arange(3), [4], [2], [3])
    assert seen[0].filename == __file__
    with bp5.FileReader(path) as reader:
        assert reader.read("v").tolist() == [0, 0, 0, 1]
        assert reader.read("v", block_id=0).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "value",
    [1.5, -7, "é", np.float32(2.5), np.array(3, np.uint8), np.array(2.5, ">f4"), np.complex64(1j)],
)
@pytest.mark.parametrize("shape", [(), [bp5.LocalValueDim]])
def test_a_value_is_stored_alike_the_first_time_and_later(path, value, shape):
    with bp5.Stream(path, "w") as stream:
        for _ in stream.steps(2):
            stream.write("v", value, shape)
    with bp5.Stream(path, "r") as stream:
        first, later = (np.asarray(stream.read("v")) for _ in stream.steps())
    assert (first.dtype, first.shape) == (later.dtype, later.shape)
    assert first.item() == later.item() == value


@pytest.mark.parametrize("variables", [3, 1500])
def test_attributes_are_found_by_variable_in_whatever_order_they_come(path, variables):
    with bp5.Stream(path, "w") as stream:
        for step, _ in enumerate(stream.steps(2)):
            for number in reversed(range(variables)):
                stream.write_attribute(f"a{1 - step}", np.array([number, 9], ">i2"), f"v{number}")
    with bp5.Stream(path, "r") as stream:
        found = [stream.available_attributes("v1") for _ in stream.steps()]
    assert [list(attributes) for attributes in found] == [["a1"], ["a0", "a1"]]
    assert found[1]["a0"] == {"Elements": "2", "Type": "int16_t", "Value": "{ 1, 9 }"}
