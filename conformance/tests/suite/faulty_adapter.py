"""The reference adapter with one deliberate fault: faulty_adapter.py FAULT NOTES SUITE.

A fault is a function that takes a request and gives the reply, asking the reference as it likes.
Each process that starts is noted in the file NOTES, so that a test can count them and see that
they are gone.
"""

import json
import os
import shutil
import struct
import subprocess
import sys
import time
from pathlib import Path

FAULT, NOTES, SUITE = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
PIPE = subprocess.PIPE
reference = subprocess.Popen([SUITE, "adapter", "reference"], stdin=PIPE, stdout=PIPE, text=True)
greeting = json.loads(reference.stdout.readline()) | {"name": "faulty"}
# The requests that opened a writer or a reader in this process.
opened = []
faults = {}

ACTIVE_FLAG = 39
STEP_RECORD = struct.Struct("<c5Q")


def note(kind, pid):
    with NOTES.open("a") as notes:
        print(kind, pid, file=notes)


def say(message):
    print(json.dumps(message), flush=True)


def ask(request):
    print(json.dumps(request), file=reference.stdin, flush=True)
    return json.loads(reference.stdout.readline())


def fault(*kinds, variable=None):
    """Strikes at these kinds of request. Only a fault in writing makes the adapter a writer."""

    def register(strike):
        def answer(request):
            strikes = request["request"] in kinds and variable in (None, request.get("variable"))
            return strike(request) if strikes else ask(request)

        writes = any("write" in kind for kind in kinds)
        faults[strike.__name__.replace("_", "-")] = (answer, writes)
        return strike

    return register


def dataset():
    return Path(opened[-1]["path"])


def flip(array):
    array["hex"] = array["hex"][:-2] + f"{int(array['hex'][-2:], 16) ^ 1:02x}"


def start_a_child():
    note("child", subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid)


def is_first_process():
    return NOTES.read_text().count("adapter") == 1


# Readers that go wrong at the variable "victim".

at_victim = fault("get", variable="victim")


@at_victim
def flipped_value(request):
    reply = ask(request)
    flip(reply["array"])
    return reply


@at_victim
def wrong_once(request):
    return flipped_value(request) if is_first_process() else ask(request)


@at_victim
def swapped_axes(request):
    reply = ask(request)
    reply["array"]["shape"].reverse()
    return reply


@at_victim
def slow(request):
    time.sleep(1.2)
    return ask(request)


@at_victim
def crash(_):
    start_a_child()
    print("last words", file=sys.stderr, flush=True)
    os.abort()


@at_victim
def crash_once(request):
    return crash(request) if is_first_process() else ask(request)


@at_victim
def hang(_):
    start_a_child()
    time.sleep(600)


@at_victim
def hang_once(request):
    return hang(request) if is_first_process() else ask(request)


@at_victim
def greedy(_):
    bytearray(2 << 30)


@at_victim
def endless_output(_):
    while True:
        sys.stdout.write("x" * 65536)


@at_victim
def endless_errors(_):
    while True:
        sys.stderr.write("x" * 65536)


@at_victim
def chatter(request):
    print("Reading...")
    return ask(request)


@at_victim
def wrong_reply(_):
    return {"reply": "done"}


@at_victim
def false_unsupported(_):
    return {"reply": "unsupported", "message": "not today"}


@at_victim
def refusal(_):
    print("\x1b[31mthe reason\x1b[0m", file=sys.stderr, flush=True)
    return {"reply": "refused", "message": "no"}


# Readers that go wrong anywhere.


@fault("get")
def spoiled_by_use(request):
    return flipped_value(request) if len(opened) > 2 else ask(request)


@fault("get")
def spoiled_by_victim(request):
    opened[0].setdefault("read", set()).add(request["variable"])
    return flipped_value(request) if "victim" in opened[0]["read"] else ask(request)


@fault("get")
def crashes_on_any_get(_):
    os.abort()


@fault("count-steps")
def dropped_step(request):
    reply = ask(request)
    return reply | {"steps": reply["steps"] - 1} if "steps" in reply else reply


@fault("get")
def made_up_data(request):
    made_up = {"reply": "array", "array": {"type": "f64", "shape": [8], "hex": "00" * 64}}
    reply = ask(request)
    return made_up if reply["reply"] == "refused" else reply


@fault("open-reader")
def shows_the_uncommitted_step(request):
    """Reads a copy whose index has a record for the rest of md.0. For one rank and equal steps."""
    copy = Path(shutil.copytree(dataset(), f"{dataset()}.{os.getpid()}.{len(opened)}"))
    index = (copy / "md.idx").read_bytes()
    index = index[: len(index) - (len(index) - 105) % STEP_RECORD.size]
    before, last = STEP_RECORD.iter_unpack(index[-2 * STEP_RECORD.size :])
    kind, length, position, size, flushes, data = last
    record = STEP_RECORD.pack(kind, length, position + size, size, flushes, 2 * data - before[-1])
    (copy / "md.idx").write_bytes(index + record)
    return ask(request | {"path": str(copy)})


@fault("open-reader")
def refuses_to_open(_):
    return {"reply": "refused", "message": "the index is cut short"}


@fault("get")
def refuses_to_read(request):
    return refuses_to_open(request)


@fault("close-reader")
def empties_the_data(request):
    reply = ask(request)
    if opened[-1]["access"] == "steps":
        (dataset() / "data.0").write_bytes(b"")
    return reply


@fault("statistics")
def unknown_as_zeros(request):
    zeros = {"type": "f64", "shape": [2], "hex": "00" * 16}
    return {"reply": "statistics", "bounds": ask(request)["bounds"] or zeros}


@fault("statistics")
def always_min_above_max(_):
    """This is right where no statistics are stored."""
    bounds = {"type": "f64", "shape": [2], "hex": struct.pack("<2d", 1, -1).hex()}
    return {"reply": "statistics", "bounds": bounds}


# Writers whose elements are wrong.


@fault("write-step")
def flipped_put(request):
    for put in request["puts"]:
        if put["variable"] == "victim":
            flip(put["buffer"]["array"])
    return ask(request)


@fault("write-step")
def writer_spoiled_by_use(request):
    if sum(each["request"] == "open-writer" for each in opened) > 1:
        flip(request["puts"][0]["buffer"]["array"])
    return ask(request)


# Writers whose datasets read back perfectly.


def with_puts(request, **changes):
    return ask(request | {"puts": [put | changes for put in request["puts"]]})


@fault("write-step")
def no_operator(request):
    return with_puts(request, operator=None)


@fault("write-step")
def unasked_operator(request):
    return with_puts(request, operator={"name": "bzip2", "accuracy": None})


@fault("write-step")
def no_flush(request):
    return with_puts(request, flush=False)


@fault("write-step")
def empty_flushes(request):
    """Flushes as often as it is asked to, but before it has anything to write."""
    sync = {"operation": "put", "mode": "sync", "overload": "pointer", "flush": False}
    flushes = [{"operation": "flush"} for put in request["puts"] if put["flush"]]
    puts = [put | sync for put in request["puts"]]
    return ask({"request": "write-operations", "operations": flushes + puts})


@fault("write-step")
def all_on_rank_zero(request):
    return with_puts(request, rank=0)


@fault("open-writer", "write-step")
def one_rank(request):
    if request["request"] == "write-step":
        return all_on_rank_zero(request)
    return ask(request | {"ranks": 1, "data_files": 1})


@fault("open-writer")
def own_file_count(request):
    return ask(request | {"data_files": None})


@fault("open-writer")
def always_statistics(request):
    return ask(request | {"statistics": True})


@fault("open-writer")
def never_statistics(request):
    return ask(request | {"statistics": False})


@fault("open-writer", "write-step")
def always_row_major(request):
    if request["request"] == "open-writer":
        return ask(request | {"order": "row-major"})
    for put in request["puts"]:
        for extents in (put["shape"], put["start"], put["count"], put["buffer"]["array"]["shape"]):
            extents.reverse()
    return ask(request)


def after_closing(request, name, change):
    reply = ask(request)
    (dataset() / name).write_bytes(change((dataset() / name).read_bytes()))
    return reply


@fault("close-writer")
def left_open(request):
    return after_closing(
        request, "md.idx", lambda b: b[:ACTIVE_FLAG] + b"\1" + b[ACTIVE_FLAG + 1 :]
    )


@fault("close-writer")
def wrong_maximum(request):
    return after_closing(request, "md.0", lambda b: b.replace(b"\1\6", b"\1\7"))


@fault("close-writer")
def undescribed_complex(request):
    return after_closing(request, "mmd.0", lambda b: b"complexX".join(b.rsplit(b"complex8", 1)))


def writes_over(request, name):
    """Opens a file without cutting it short, or never removes it."""
    file = dataset() / name
    if request["request"] == "open-writer":
        old = file.read_bytes() if file.exists() else b""
        reply = ask(request)
        opened[-1]["old"] = old
        return reply
    reply = ask(request)
    new = file.read_bytes() if file.exists() else b""
    file.write_bytes(new + opened[-1]["old"][len(new) :])
    return reply


@fault("open-writer", "close-writer")
def leaves_old_data(request):
    return writes_over(request, "data.0")


@fault("open-writer", "close-writer")
def leaves_an_old_file(request):
    return writes_over(request, "data.1")


@fault("open-writer")
def destroys_what_it_refuses(request):
    reply = ask(request)
    if reply["reply"] == "refused":
        (dataset() / "md.0").write_bytes(b"")
    return reply


note("adapter", os.getpid())
answer, writes = faults.get(FAULT, (ask, False))
if not writes:
    greeting["writer"] = None
if FAULT == "silent":
    hang(None)
GREETINGS = {
    "modest": greeting | {"reader": {"features": ["random-access"]}},
    "no-access": greeting | {"reader": {"features": ["attributes"]}},
    "no-role": greeting | {"reader": None},
    "newer": {"protocol": 2},
}
say(GREETINGS.get(FAULT, greeting))
for request in map(json.loads, sys.stdin):
    if request["request"].startswith("open-"):
        opened.append(request)
    say(answer(request))
