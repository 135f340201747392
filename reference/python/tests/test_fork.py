"""A writer belongs to the process that opened it."""

import subprocess
import sys
from pathlib import Path

import bp5
import pytest

PROLOGUE = """
import os, signal, sys, bp5
stream = bp5.Stream(sys.argv[1], "w")
stream.write("t", 0)
stream.end_step()
"""


def start(script, path):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", PROLOGUE + script, path]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes)


@pytest.mark.parametrize("within_step", ["", "stream.write('t', 1)"])
@pytest.mark.parametrize(
    "ending", ["sys.exit()", "with stream: sys.exit()", "stream.close(); sys.exit()"]
)
def test_a_child_that_exits_leaves_the_dataset_alone(path, within_step, ending):
    script = f"""
{within_step}
print(flush=True), input()
if os.fork() == 0:
    {ending}
assert os.wait()[1] == 0
print(flush=True), input()
stream.write("t", 1)
stream.close()
"""
    with start(script, path) as writer:
        writer.stdout.readline()
        before = {file: file.read_bytes() for file in Path(path).iterdir()}
        print(file=writer.stdin, flush=True), writer.stdout.readline()
        assert before == {file: file.read_bytes() for file in Path(path).iterdir()}
        with pytest.raises(bp5.Error, match="another writer"):
            bp5.Stream(path, "a")
        assert writer.communicate("\n", timeout=60) == ("", "")
    assert bp5.FileReader(path)["t"][:].tolist() == [0, 1]


def test_a_child_cannot_write(path):
    script = """
if os.fork() == 0:
    stream.write("t", 1)
os.wait()
"""
    with start(script, path) as writer:
        assert "by the process that forked this" in writer.communicate(timeout=60)[1]


def test_a_worker_that_outlives_a_killed_writer_does_not_keep_its_lock(path):
    script = """
if os.fork() == 0:
    print(flush=True)
    sys.exit(print(input()))
signal.pause()
"""
    with start(script, path) as writer:
        writer.stdout.readline()
        writer.kill(), writer.wait()
        with bp5.Stream(path, "a") as stream:
            stream.write("t", 1)
        assert writer.communicate("alive\n", timeout=60)[0] == "alive\n"
    assert bp5.FileReader(path)["t"][:].tolist() == [0, 1]
