"""The buffer contract, for every package and on the host and the GPU alike."""

import array
import subprocess
import sys
from pathlib import Path

import bp5
import numpy as np
import pytest
from numpy.testing import assert_array_equal

DTYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"]
VIEWS = {
    "packed": lambda a: a,
    "transposed": lambda a: a.swapaxes(0, 2),
    "interior": lambda a: a[1:-1, 1:-1, 1:-1],
    "stepped": lambda a: a[::2, 1, 1::3],
    "reversed": lambda a: a[::-1, :, ::-2],
    "empty": lambda a: a[:, :0],
}
# A tensor cannot run backwards.
TORCH_VIEWS = {name: view for name, view in VIEWS.items() if name != "reversed"}


def cells(dtype="f8"):
    numbers = np.arange(120).reshape(4, 5, 6)
    return (numbers + 0.5j if np.dtype(dtype).kind == "c" else numbers).astype(dtype)


def write(path, content):
    with bp5.Stream(path, "w") as stream:
        stream.write("a", content)


def read(path):
    with bp5.FileReader(path) as stream:
        return stream.read("a")


def read_into(path, buffer, **selection):
    with bp5.FileReader(path) as stream:
        stream.read_in_buffer("a", buffer, **selection)


def files(path):
    return {file.name: file.read_bytes() for file in Path(path).iterdir()}


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_pairing_of_writer_and_reader(path, xp, other, dtype):
    source, buffer = xp.array(cells(dtype)), other.array(np.zeros((4, 5, 6), dtype))
    with bp5.Stream(path, "w") as stream:
        stream.write("a", source, source.shape, [0] * source.ndim, source.shape)
    read_into(path, buffer)
    assert_array_equal(other.host(buffer), cells(dtype), strict=True)
    assert_array_equal(read(path), cells(dtype), strict=True)


@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
def test_strided_sources_store_their_logical_elements(path, xp, dtype):
    for view in (TORCH_VIEWS if xp.is_torch else VIEWS).values():
        write(path, view(xp.array(cells(dtype))))
        write(path + "2", view(cells(dtype)).copy())
        assert_array_equal(read(path), view(cells(dtype)), strict=True)
        assert files(path) == files(path + "2")


@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
def test_strided_destinations_change_only_their_cells(path, xp, dtype):
    for view in (TORCH_VIEWS if xp.is_torch else VIEWS).values():
        buffer, expected = xp.array(cells(dtype)), cells(dtype)
        view(expected)[...] += 100
        write(path, view(expected))
        read_into(path, view(buffer))
        assert_array_equal(xp.host(buffer), expected)


def test_a_broadcast_array_is_a_source_but_no_destination(path, xp):
    row = xp.array([1, 2, 3])
    broadcast = xp.module.broadcast_to(row, (2, 3))
    write(path, broadcast)
    assert read(path).tolist() == [[1, 2, 3], [1, 2, 3]]
    with pytest.raises(ValueError, match="overlaps itself|read-only"):
        read_into(path, broadcast)


def test_statistics_ignore_nan(path, xp):
    write(path, xp.array([np.nan, -0.0, 0.0, np.inf]))
    with bp5.FileReader(path) as stream:
        assert [str(extreme) for extreme in stream.minmax("a")] == ["-0.0", "inf"]


def test_a_wrong_type_or_shape_is_named_and_nothing_moves(path, xp):
    write(path, np.ones((2, 3), "f4"))
    for shape, dtype, error, message in [
        ((2, 3), "f8", TypeError, "f32.*f64|f64.*f32"),
        ((3, 2), "f4", ValueError, r"\[2, 3\].*\[3, 2\]"),
        ((7,), "f4", ValueError, r"\[2, 3\].*\[7\]"),
        ((2, 3), "f2", TypeError, "no type"),
        ((2, 3), "?", TypeError, "no type"),
    ]:
        buffer = xp.array(np.zeros(shape, dtype))
        with pytest.raises(error, match=message):
            read_into(path, buffer)
        assert not xp.host(buffer).any()
    with bp5.Stream(path, "w") as stream, pytest.raises(ValueError, match=r"\[2, 3\].*\[3, 2\]"):
        stream.write("a", xp.array(np.zeros((3, 2))), [2, 3], [0, 0], [2, 3])


def test_flat_buffers_and_folded_steps(path, xp):
    with bp5.Stream(path, "w") as stream:
        for step, _ in enumerate(stream.steps(4)):
            stream.write("a", xp.array(cells()[step].ravel()), [5, 6], [0, 0], [5, 6])
    for shape in [(3, 5, 6), (15, 6), (90,)]:
        buffer = xp.array(np.zeros((*shape, 2)))
        read_into(path, buffer[..., 0], step_selection=[1, 3])
        assert_array_equal(xp.host(buffer)[..., 0].ravel(), cells()[1:].ravel())


def test_a_vector_may_be_longer_than_its_block(path, xp):
    with bp5.Stream(path, "w") as stream:
        stream.write("a", xp.array([1, 2, 3]), [2], [0], [2])
        with pytest.raises(ValueError, match=r"\[2, 2\].*\[3, 3\]"):
            stream.write("b", xp.array(np.zeros((3, 3))), [2, 2], [0, 0], [2, 2])
    assert read(path).tolist() == [1, 2]


def test_arrays_without_axes_are_values_and_any_array_is_an_attribute(path, xp):
    with bp5.Stream(path, "w") as stream:
        stream.write("a", xp.array(2.5, "f4"))
        stream.write_attribute("b", xp.array([1, 2], "i2"))
    buffer = xp.array(0, "f4")
    with bp5.FileReader(path) as stream:
        stream.read_in_buffer("a", buffer)
        assert stream.inquire_variable("a").single_value() and xp.host(buffer) == 2.5
        assert_array_equal(stream.read_attribute("b"), np.array([1, 2], "i2"), strict=True)


def test_tensors_with_gradients_or_pending_signs(path, tensors):
    learned = tensors.array([1.0, 2.0]).requires_grad_()
    conjugated = tensors.array([1 + 2j, 3 + 4j]).conj()
    assert conjugated.is_conj() and conjugated.imag.is_neg()
    for tensor, expected in [
        (learned, [1.0, 2.0]),
        (conjugated, [1 - 2j, 3 - 4j]),
        (conjugated.imag, [-2.0, -4.0]),
    ]:
        write(path, tensor)
        assert read(path).tolist() == expected
        with pytest.raises(ValueError, match="autograd|conjugated"):
            read_into(path, tensor)


def awkward_arrays():
    yield np.zeros(3, np.dtype("f8").newbyteorder())
    yield np.frombuffer(bytearray(25), "f8", offset=1)
    yield np.zeros(3, [("pad", "u1"), ("x", "f8")])["x"]
    yield np.zeros(3, [("pad", "f8"), ("x", "c16")])["x"]


@pytest.mark.parametrize("awkward", list(awkward_arrays()))
def test_swapped_and_unaligned_arrays(path, awkward):
    awkward[:] = [1, 2, 3]
    with bp5.Stream(path, "w") as stream:
        stream.write("a", awkward[1:], [3], [0], [2])
    read_into(path, awkward)
    assert awkward.tolist() == [2, 3, 3]
    with pytest.raises(ValueError, match="overlaps itself"):
        read_into(path, np.lib.stride_tricks.as_strided(awkward, (3,), (1,)))


def test_any_buffer_will_do_unless_it_is_read_only(path):
    write(path, b"\x01\x02")
    buffer = array.array("B", [0, 0])
    read_into(path, buffer)
    assert list(buffer) == [1, 2]
    for frozen in [b"ab", np.frombuffer(b"ab", "u1")]:
        with pytest.raises(ValueError, match="read-only"):
            read_into(path, frozen)
    for nothing in [[0, 0], None, "ab"]:
        with pytest.raises(TypeError, match="neither a buffer nor DLPack"):
            read_into(path, nothing)


class Exporter:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OldExporter(Exporter):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__(stream=stream)


@pytest.mark.parametrize("exporter", [Exporter, OldExporter])
def test_both_versions_of_dlpack_give_the_array_back(path, exporter):
    source, buffer = cells()[::-1], np.zeros((4, 5, 6))
    references = sys.getrefcount(source)
    write(path, exporter(source))
    read_into(path, exporter(buffer))
    assert_array_equal(buffer, source)
    assert sys.getrefcount(source) == references
    buffer.flags.writeable = False
    with pytest.raises(ValueError, match="read-?only"):
        read_into(path, exporter(buffer))


def test_no_array_package_is_imported(path):
    script = (
        "import bp5, sys; bp5.Stream(sys.argv[1], 'w').close();"
        "assert not {'torch', 'cupy', 'mpi4py', 'xarray'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True, timeout=60)


@pytest.mark.gpu
def test_an_old_exporter_on_the_gpu_can_still_be_read_only(path):
    import cupy

    buffer = cupy.arange(3)
    exporter = OldExporter(buffer)
    exporter.__cuda_array_interface__ = {"version": 2, "data": (buffer.data.ptr, True)}
    write(path, exporter)
    assert read(path).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="read-only"):
        read_into(path, exporter)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_work_queued_on_the_current_stream_comes_first(path, name):
    import cupy
    import torch

    if name == "cupy":
        spin = "for (long long start = clock64(); clock64() - start < 500000000;);"
        kernel = cupy.RawKernel(f'extern "C" __global__ void stall() {{ {spin} }}', "stall")
        own, buffer = cupy.cuda.Stream(non_blocking=True), cupy.zeros(1 << 20)
        stall, is_idle = lambda: kernel((1,), (1,), ()), lambda: own.done
    else:
        own, buffer = torch.cuda.Stream(), torch.zeros(1 << 20, device="cuda")
        stall, is_idle = lambda: torch.cuda._sleep(500_000_000), own.query
    # A first call loads code and allocates, which waits for the whole GPU and would prove nothing.
    stall()
    buffer += 1
    write(path, buffer)
    with own:
        stall()
        buffer += 1
        assert not is_idle()
        write(path, buffer)
        assert (read(path) == 2).all()
        stall()
        buffer += 1
        assert not is_idle()
        read_into(path, buffer)
        assert bool((buffer == 2).all())
