"""A read-only adapter, with ADIOS2's Python package standing in for your reader."""

import json
import sys
from typing import Any

import adios2
import numpy as np

Json = dict[str, Any]
TYPES = {"char": "i8", "float": "f32", "double": "f64"}
TYPES |= {f"{u}int{n}_t": f"{u or 'i'}{n}" for u in ("", "u") for n in (8, 16, 32, 64)}


def answer(reader: Any, request: Json) -> Json:
    kind, name, step = request["request"], request.get("variable"), request.get("step")
    if kind == "count-steps":
        return {"reply": "count", "steps": reader.num_steps()}
    if kind == "variables":
        found = reader.available_variables()
        entries = [{"name": n, "steps": int(found[n]["AvailableStepsCount"])} for n in found]
        return {"reply": "variables", "variables": entries}
    if kind not in ("describe", "get"):
        return {"reply": "unsupported", "message": f"no request {kind}"}
    variable = reader.inquire_variable(name)
    element, shape = TYPES[variable.type()], variable.shape(step)
    if kind == "describe":
        return {"reply": "description", "type": element, "shape": shape}
    box = request["region"] or {"start": [0] * len(shape), "count": shape}
    cells = np.asarray(reader.read(name, **box, step_selection=[step, 1]))
    data = cells.astype(cells.dtype.newbyteorder("<")).tobytes()
    return {"reply": "array", "array": {"type": element, "shape": box["count"], "hex": data.hex()}}


def main() -> None:
    abilities = {"writer": None, "reader": {"features": ["random-access"]}}
    print(json.dumps({"protocol": 1, "name": "example", "version": "1", **abilities}), flush=True)
    reader = None
    for request in map(json.loads, sys.stdin.buffer):
        reply: Json = {"reply": "done"}
        try:
            if request["request"] == "open-reader":
                reader = adios2.FileReader(request["path"])
            elif request["request"] == "close-reader":
                reader = reader and reader.close()
            else:
                reply = answer(reader, request)
        except (OSError, RuntimeError, ValueError) as error:
            reply = {"reply": "refused", "message": str(error)}
        print(json.dumps(reply), flush=True)


main()
