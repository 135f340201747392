"""Drive `bp5` or `adios2` through the high-level Python API, for the BP5 conformance suite."""

from __future__ import annotations

import argparse
import json
import os
import sys
import traceback

from buffers import DEVICE_PACKAGES, Buffers
from library import Library
from reader import Reader
from wire import Json, Refused, Unsupported
from writer import Writer

DONE: Json = {"reply": "done"}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bp5-conformance adapter python", description=__doc__)
    add = parser.add_argument
    add("--module", choices=["bp5", "adios2"], required=True, help="the package to judge")
    add("--host", choices=["numpy", "torch"], default="numpy", help="arrays in host memory")
    add("--device", choices=DEVICE_PACKAGES, help="arrays on a CUDA device, if there is one")
    add("--mpiexec", metavar="PROGRAM", help="write with several ranks, started by this launcher")
    add("--name", help="the name to give in reports")
    return parser.parse_args()


def answer(request: Json, writer: Writer, reader: Reader) -> Json:
    kind = request["request"]
    method = writer.requests().get(kind) or reader.requests().get(kind)
    try:
        if method is None:
            raise Unsupported(f"the adapter has no request {kind}")
        return method(request) or DONE
    except Refused as error:
        return {"reply": "refused", "message": str(error)}
    except Unsupported as error:
        return {"reply": "unsupported", "message": str(error)}
    except Exception:  # noqa: BLE001
        return {"reply": "broken", "message": traceback.format_exc()}


def main() -> None:
    options = parse_options()
    # ADIOS2 prints to standard output, so the replies move to a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    library = Library(options.module, options.mpiexec)
    buffers = Buffers(options.host, options.device)
    writer, reader = Writer(library, buffers), Reader(library, buffers)
    print(json.dumps(library.greeting(options.name, buffers.features())), file=replies, flush=True)
    for line in sys.stdin.buffer:
        print(json.dumps(answer(json.loads(line), writer, reader)), file=replies, flush=True)
    writer.stop_ranks()


main()
