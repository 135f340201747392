"""The reference adapter with one deliberate fault: faulty_adapter.py FAULT NOTES SUITE.

Most faults strike only at a variable named "victim". Each process that starts is noted in the
file NOTES, so that a test can count them and see that they are gone.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

FAULT, NOTES, SUITE = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
PIPE = subprocess.PIPE
reference = subprocess.Popen([SUITE, "adapter", "reference"], stdin=PIPE, stdout=PIPE, text=True)


def note(kind, pid):
    with NOTES.open("a") as notes:
        print(kind, pid, file=notes)


def say(message):
    print(json.dumps(message), flush=True)


def ask(request):
    print(json.dumps(request), file=reference.stdin, flush=True)
    return json.loads(reference.stdout.readline())


def flip(array):
    array["hex"] = array["hex"][:-2] + f"{int(array['hex'][-2:], 16) ^ 1:02x}"


def start_a_child():
    note("child", subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid)


def misread(reply):
    is_first_process = NOTES.read_text().count("adapter") == 1
    if FAULT == "flipped-value" or (FAULT == "wrong-once" and is_first_process):
        flip(reply["array"])
    elif FAULT == "swapped-axes":
        reply["array"]["shape"].reverse()
    elif FAULT == "slow":
        time.sleep(1.2)
    elif FAULT == "crash":
        start_a_child()
        print("last words", file=sys.stderr, flush=True)
        os.abort()
    elif FAULT == "hang":
        start_a_child()
        time.sleep(600)
    elif FAULT == "greedy":
        bytearray(2 << 30)
    elif FAULT in ("endless-output", "endless-errors"):
        stream = sys.stdout if FAULT == "endless-output" else sys.stderr
        while True:
            stream.write("x" * 65536)
    elif FAULT == "chatter":
        print("Reading...")
    elif FAULT == "wrong-reply":
        return {"reply": "done"}
    elif FAULT == "false-unsupported":
        return {"reply": "unsupported", "message": "not today"}
    elif FAULT == "refusal":
        print("\x1b[31mthe reason\x1b[0m", file=sys.stderr, flush=True)
        return {"reply": "refused", "message": "no"}
    return reply


def answer(request):
    for put in request.get("puts", []):
        if FAULT == "flipped-put" and put["variable"] == "victim":
            flip(put["buffer"]["array"])
    reply = ask(request)
    if FAULT == "dropped-step" and reply["reply"] == "count":
        reply["steps"] -= 1
    if request["request"] == "get" and reply["reply"] == "refused" and FAULT == "made-up-data":
        return {"reply": "array", "array": {"type": "f64", "shape": [8], "hex": "00" * 64}}
    if request["request"] == "get" and request["variable"] == "victim":
        return misread(reply)
    return reply


note("adapter", os.getpid())
greeting = json.loads(reference.stdout.readline()) | {"name": "faulty"}
if FAULT != "flipped-put":
    greeting["writer"] = None
if FAULT == "modest":
    greeting["reader"]["features"] = ["random-access"]
if FAULT == "newer":
    greeting = {"protocol": 2}
say(greeting)
for line in sys.stdin:
    say(answer(json.loads(line)))
