"""`Adios`, `IO`, `Engine` and `bindings`: the same scripts under both packages, then ours alone."""

import subprocess
import sys
import threading
from importlib import import_module

import bp5
import numpy as np
import pytest
from numpy.testing import assert_array_equal

PAIRS = [(writer, reader) for writer in ("adios2", "bp5") for reader in ("adios2", "bp5")]
GRID = np.arange(12.0).reshape(4, 3)


@pytest.fixture(params=["adios2", "bp5"])
def adios2(request):
    return import_module(request.param)


def write_steps(adios2, path, mode, values, **parameters):
    io = adios2.Adios().declare_io("out")
    io.set_parameters(parameters)
    with adios2.Stream(io, path, mode) as stream:
        for value, _ in zip(values, stream.steps(len(values)), strict=True):
            stream.write("t", np.array([value]))


@pytest.mark.parametrize("writer, reader", PAIRS)
def test_puts_and_gets(path, writer, reader):
    adios2 = import_module(writer)
    adios = adios2.Adios()
    io = adios.declare_io("out")
    io.set_engine("BP5")
    io.set_parameters({"NumAggregators": "1", "BufferChunkSize": "1MB", "unheard-of": "1"})
    io.add_transport("File", {"Library": "posix"})
    grid = io.define_variable("grid", GRID, [4, 3], [0, 0], [2, 3])
    packed = io.define_variable("packed", GRID, [], [], [1000])
    packed.add_operation(adios.define_operator("small", "bzip2"), {"blockSize100k": "3"})
    label, time = io.define_variable("label"), io.define_variable("time", 0.0)
    mine = io.define_variable("mine", np.zeros(1, "i4"), [adios2.LocalValueDim])
    io.define_attribute("units", "K", "grid")
    with io.open(path, adios2.Mode.Write) as engine:
        for step in range(2):
            engine.begin_step()
            halves = [GRID[:2] + step, GRID[2:] + step]
            for row, mode in (0, adios2.Mode.Deferred), (2, adios2.Mode.Sync):
                grid.set_selection([[row, 0], [2, 3]])
                engine.put(grid, halves[row // 2], mode)
            engine.perform_data_write()
            engine.put(packed, np.ones(1000), adios2.Mode.Sync)
            engine.put(label, f"step {step}")
            engine.put(time, step / 2)
            engine.put(mine, np.array([step], "i4"), adios2.Mode.Sync)
            engine.end_step()

    adios2 = import_module(reader)
    io = adios2.Adios().declare_io("in")
    with io.open(path, adios2.Mode.Read) as engine:
        for step in range(2):
            assert engine.begin_step() == adios2.StepStatus.OK and engine.between_step_pairs()
            grid, rows = io.inquire_variable("grid"), np.zeros((2, 2, 3))
            assert (grid.shape_id(), grid.steps_start()) == (adios2.ShapeID.GlobalArray, 0)
            for row in 0, 1:
                grid.set_selection([[row + 1, 0], [2, 3]])
                engine.get(grid, rows[row], adios2.Mode.Deferred)
            engine.perform_gets()
            assert_array_equal(rows, [GRID[1:3] + step, GRID[2:] + step])
            assert engine.get(io.inquire_variable("label")) == f"step {step}"
            for name, expected in ("time", np.array(step / 2)), ("mine", np.array([step], "i4")):
                engine.get(io.inquire_variable(name), found := np.full_like(expected, 9))
                assert_array_equal(found, expected)
            assert [block["Start"] for block in engine.blocks_info("grid", step)] == ["0,0", "2,0"]
            units = io.inquire_attribute("units", "grid")
            assert (units.name(), units.type(), units.data_string()) == (
                "grid/units",
                "string",
                "K",
            )
            engine.end_step()
        assert engine.begin_step() == adios2.StepStatus.EndOfStream
    operations = bp5.FileReader(path).inquire_variable("packed").operations()
    assert [operation.Type() for operation in operations] == ["bzip2"]


def test_definitions(adios2):
    adios = adios2.Adios()
    io = adios.declare_io("io")
    for kind, place, count in [
        ("GlobalValue", (), []),
        ("GlobalArray", ([4], [1], [2]), [2]),
        ("LocalArray", ([], [], [3]), [3]),
    ]:
        variable = io.define_variable(kind, np.zeros(1, "f4"), *place, is_constant_dims=True)
        assert variable == io.inquire_variable(kind) and variable.count() == count
        assert (variable.shape_id().name, variable.type(), variable.sizeof()) == (kind, "float", 4)
    assert io.available_variables()["GlobalArray"]["Shape"] == "4"
    for mistake in [
        lambda: adios.declare_io("io"),
        lambda: adios.at_io("absent"),
        lambda: io.define_variable("LocalArray"),
        lambda: variable.set_selection([[], [4]]),
    ]:
        with pytest.raises(ValueError):
            mistake()
    io.define_attribute("sizes", [1, 2])
    assert adios.at_io("io").inquire_attribute("sizes").type() == "int32_t"
    io.remove_attribute("sizes"), io.remove_variable("LocalArray")
    assert io.available_attributes() == {} and io.inquire_variable("LocalArray") is None


def test_the_bindings(adios2, path):
    bindings = adios2.bindings
    adios = bindings.ADIOS()
    io = adios.DeclareIO("out")
    grid = io.DefineVariable("grid", GRID, [4, 3], [0, 0], [4, 3], bindings.ConstantDims)
    io.DefineAttribute("title", "run")
    engine = io.Open(path, bindings.Mode.Write)
    for step in range(3):
        engine.BeginStep()
        engine.Put(grid, GRID + step, bindings.Mode.Sync)
        engine.EndStep()
    engine.Close()
    io = adios.DeclareIO("in")
    engine = io.Open(path, bindings.Mode.ReadRandomAccess)
    grid, found = io.InquireVariable("grid"), np.zeros((2, 3))
    grid.SetSelection([[3, 0], [1, 3]])
    grid.SetStepSelection([1, 2])
    engine.Get(grid, found)
    engine.PerformGets()
    assert_array_equal(found, [GRID[3] + 1, GRID[3] + 2])
    assert (engine.Steps(), engine.Type(), grid.Shape()) == (3, "BP5Reader", [4, 3])
    assert io.InquireAttribute("title").DataString() == ["run"] and not io.InquireVariable("absent")
    engine.Close()


@pytest.mark.parametrize("kept", [0, 1, 3, 9, -1, -2, -4, -9])
def test_append_after_steps(adios2, path, kept):
    write_steps(adios2, path, "w", [0, 1, 2])
    write_steps(adios2, path, "a", [7], AppendAfterSteps=str(kept))
    before = [0, 1, 2][: kept if kept >= 0 else max(4 + kept, 0)]
    assert bp5.FileReader(path)["t"][:, 0].tolist() == [*before, 7]


def test_flattening_and_statistics(adios2, path):
    write_steps(adios2, path, "w", [0, 1], flattensteps="On", StatsLevel="0")
    with bp5.FileReader(path) as reader:
        assert reader.num_steps() == 1 and reader.minmax("t") == (None, None)


def test_a_reader_waits_for_its_dataset_when_asked(path):
    io = bp5.Adios().declare_io("in")
    io.set_parameter("OpenTimeoutSecs", "0.01")
    with pytest.raises(bp5.Error, match="does not exist"):
        bp5.FileReader(io, path)
    io.set_parameter("OpenTimeoutSecs", "60")
    threading.Timer(0.2, write_steps, (bp5, path, "w", [5])).start()
    assert bp5.FileReader(io, path).read("t") == [5]


def test_what_would_change_the_meaning_is_refused_by_name(path):
    adios = bp5.Adios()
    io = adios.declare_io("io")
    for name, call in {
        "SST": io.set_engine,
        "BP4": io.set_engine,
        "WAN": io.add_transport,
        "awssdk": lambda name: io.add_transport("File", {"Library": name}),
        "SelectSteps": lambda name: io.set_parameter(name, "0:n:2"),
        "ignoreflattensteps": lambda name: io.set_parameters({name: "true"}),
        "StatsLevel": lambda name: io.set_parameter(name, "high"),
        "zfp": lambda name: adios.define_operator("lossy", name),
        "HDF5": lambda _: io.open(path + ".h5", bp5.Mode.Write),
    }.items():
        with pytest.raises(ValueError, match=name):
            call(name)
    assert io.parameters() == {} and io.engine_type() == "File"


def test_a_configuration_file(path, tmp_path):
    (tmp_path / "adios2.xml").write_text("""<adios-config>
        <io name="out"><engine type="BP5"><parameter key="StatsLevel" value="0"/></engine></io>
        <io name="live"><engine type="SST"/></io>
    </adios-config>""")
    adios = bp5.Adios(tmp_path / "adios2.xml")
    assert adios.declare_io("out").parameters() == {"StatsLevel": "0"}
    with pytest.raises(ValueError, match="SST"):
        adios.declare_io("live")


def test_a_put_is_held_to_its_definition(path, xp):
    io = bp5.Adios().declare_io("io")
    vector = io.define_variable("vector", xp.array([0], "f4"), [3], [0], [3])
    value = io.define_variable("value", 0)
    with io.open(path, bp5.Mode.Write) as engine:
        with pytest.raises(TypeError, match="f32.*f64"):
            engine.put(vector, xp.array([1, 2, 3], "f8"))
        engine.put(vector, xp.array([1, 2, 3], "f4"))
        with pytest.warns(RuntimeWarning, match="only the first of 2"):
            engine.put(value, xp.array([4, 5]))
    with io.open(path, bp5.Mode.ReadRandomAccess) as engine:
        engine.get(vector, found := xp.array([0, 0, 0], "f4"), bp5.Mode.Deferred)
        assert xp.host(found).tolist() == [1, 2, 3] and engine.get(value) == 4


def test_statistics_without_elements(adios2, path):
    with adios2.Stream(path, "w") as stream:
        variable = stream.io.define_variable("grid", GRID, [4, 3], [0, 0], [4, 3])
        variable.store_stats_only(True)
        stream.write(variable, GRID)
    with bp5.FileReader(path) as reader:
        assert reader.minmax("grid") == (0, 11)
        with pytest.raises(RuntimeError):
            reader.read("grid")


@pytest.mark.parametrize("bounds", ["", '<boundingbox start="3" count="4"/>'])
def test_a_query_finds_the_blocks_that_adios2_finds(path, tmp_path, bounds):
    with bp5.Stream(path, "w") as stream:
        for start in range(0, 10, 2):
            stream.write("a", np.arange(start, start + 2), [10], [start], [2])
    ranges = '<range compare="GE" value="3"/><range compare="LT" value="6"/>'
    condition = f'<op value="OR"><range compare="EQ" value="9"/><op value="AND">{ranges}</op></op>'
    query, found = tmp_path / "query.xml", []
    query.write_text(
        f'<adios-query><io name="io"><var name="a">{bounds}{condition}</var></io></adios-query>'
    )
    for bindings in bp5.bindings, import_module("adios2").bindings:
        adios = bindings.ADIOS()
        reader = adios.DeclareIO("io").Open(path, bindings.Mode.Read)
        reader.BeginStep()
        found.append((asked := bindings.Query(str(query), reader)).GetResult())
        assert asked.GetBlockIDs() == ([1, 2] if bounds else [1, 2, 4])
        reader.Close()
    assert found[0] == found[1]


def test_mpi_is_there_only_with_mpi4py():
    script = (
        "import sys; sys.modules['mpi4py'] = None; import bp5; assert not bp5.is_built_with_mpi"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
    assert bp5.is_built_with_mpi


def test_adios2py_and_its_xarray_engine_run_on_it(path):
    script = """
import sys, bp5
sys.modules["adios2"] = bp5
import adios2py, numpy as np, xarray, xarray_adios2
from adios2.stream import Stream

assert Stream(sys.argv[1] + "2", "w").mode is bp5.Mode.Write
adios2py.Step.close = lambda step: None  # xarray asks for it, and adios2py has none

fields = {"heat": (("time", "x"), np.arange(6.0).reshape(2, 3), {"units": "K"})}
run = xarray.Dataset(fields, {"time": [0.5, 1.5], "x": [1, 2, 3]}, {"step_dimension": "time"})
with adios2py.File(sys.argv[1], "w") as file:
    run.dump_to_store(xarray_adios2.Adios2Store(file))
with adios2py.File(sys.argv[1], "r") as file:
    assert [step["heat"][1] for step in file.steps] == [1, 4]
for engine in xarray_adios2.Adios2BackendEntrypoint, "bp5":
    found = xarray.open_dataset(sys.argv[1], engine=engine)
    xarray.testing.assert_equal(found, run)
    assert found.heat.units == "K"
"""
    subprocess.run([sys.executable, "-c", script, path], check=True, timeout=120)


def test_a_kept_variable_follows_the_steps(adios2, path):
    with bp5.Stream(path, "w") as stream:
        for step, _ in enumerate(stream.steps(3)):
            stream.write("grown", np.arange(step + 2))
    with adios2.Stream(path, "r") as stream:
        kept = None
        for size, _ in enumerate(stream.steps(), 2):
            kept = kept or stream.inquire_variable("grown")
            assert (kept.shape(), kept.count(), kept.selection_size()) == ([size], [size], size)
            assert stream.read(kept, [0], kept.shape()).tolist() == list(range(size))


@pytest.mark.parametrize("by_name", [True, False])
def test_blocks_follow_a_whole_array(adios2, path, by_name):
    with adios2.Stream(path, "w") as stream:
        stream.write("a", np.arange(4.0))
        stream.end_step()
        stream.begin_step()
        for start in 0, 2:
            block = np.array([7.0, 8.0]) + start
            if by_name:
                stream.write("a", block, start=[start], count=[2])
            else:
                (variable := stream.inquire_variable("a")).set_selection([[start], [2]])
                stream.write(variable, block)
    assert bp5.FileReader(path)["a"][:].tolist() == [[0, 1, 2, 3], [7, 8, 9, 10]]


def test_a_value_stays_a_value_and_an_array_an_array(adios2, path):
    with adios2.Stream(path, "w") as stream:
        stream.io.define_variable("defined", np.zeros(1))
        for step, _ in enumerate(stream.steps(2)):
            stream.write("defined", np.array([step + 0.5]))
            stream.write("value", np.array([1.5]) if step else 0.5)
            stream.write("array", 1.5 if step else np.array([0.5]))
    reader = bp5.FileReader(path)
    assert reader["defined"][:].tolist() == reader["value"][:].tolist() == [0.5, 1.5]
    assert reader["array"][:].tolist() == [[0.5], [1.5]]


def test_no_array_is_cut_to_a_value_in_silence(path):
    with bp5.Stream(path, "w") as stream:
        stream.write("value", 1)
        stream.write("array", [1, 2])
        with pytest.warns(RuntimeWarning, match="only the first of 2") as caught:
            stream.write("value", [4, 5])
        assert caught[0].filename == __file__
        for name, content in ("value", []), ("array", 3):
            with pytest.raises(ValueError):
                stream.write(name, content)


@pytest.mark.parametrize("dummy, count", [(np.zeros(1), [0, 0]), (GRID, [0, 3])])
def test_an_empty_block_takes_any_buffer(adios2, path, dummy, count):
    with adios2.Stream(path, "w") as stream:
        stream.write("a", GRID, [4, 3], [0, 0], [4, 3])
        stream.write("a", dummy, [4, 3], [0, 0], count)
    assert_array_equal(bp5.FileReader(path).read("a"), GRID)


def test_file_stream_is_bp5_with_readers_that_wait(path):
    io, impatient = map(bp5.Adios().declare_io, ("patient", "impatient"))
    impatient.set_parameter("opentimeoutsecs", "0")
    io.set_engine("FileStream"), impatient.set_engine("FileStream")
    with pytest.raises(bp5.Error, match="does not exist"):
        bp5.Stream(impatient, path, "r")

    def write():
        with bp5.Stream(impatient, path, "w") as stream:
            stream.write("t", 5)

    threading.Timer(0.2, write).start()
    assert bp5.FileReader(io, path).read("t") == 5


def test_all_blocks_info_begins_a_step(adios2, path):
    write_steps(bp5, path, "w", [5, 6])
    with adios2.Stream(path, "r") as stream:
        for _ in range(2):
            assert stream.all_blocks_info("t")[0][0]["Max"] == "5"
        assert stream.read("t") == [5]


def test_a_readers_attributes_stay_with_its_io(adios2, path):
    with bp5.Stream(path, "w") as stream:
        stream.write_attribute("kept", 3)
        stream.write_attribute("removed", 4)
    io = adios2.Adios().declare_io("restart")
    adios2.FileReader(io, path).close()
    assert io.inquire_attribute("kept").data() == 3
    io.remove_attribute("removed")
    with adios2.Stream(io, path + "2", "w") as stream:
        stream.write("t", 1)
    assert list(bp5.FileReader(path + "2").available_attributes()) == ["kept"]
    io.remove_all_attributes()
    assert io.available_attributes() == {}


def test_attributes_that_cannot_be_carried_over_are_named(golden, path):
    io = bp5.Adios().declare_io("copy")
    with bp5.FileReader(io, golden / "adios2-2.12.1/x86_64-linux/rare-types.bp") as reader:
        attributes = reader.available_attributes()
    with pytest.warns(RuntimeWarning, match="left out") as caught:
        bp5.Stream(io, path, "w").close()
    lost = attributes.keys() - bp5.FileReader(path).available_attributes().keys()
    assert lost == {str(warning.message).split("'")[1] for warning in caught}


def test_a_get_fills_the_start_of_a_longer_vector(path, xp):
    with bp5.Stream(path, "w") as stream:
        stream.write("v", [1, 2, 3])
    with bp5.FileReader(path) as reader:
        reader.engine.get(reader.inquire_variable("v"), buffer := xp.array([9] * 5))
        assert xp.host(buffer).tolist() == [1, 2, 3, 9, 9]
        with pytest.raises(ValueError):
            reader.read_in_buffer("v", buffer)
