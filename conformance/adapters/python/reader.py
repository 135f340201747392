"""The requests that read."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
from buffers import Buffers
from library import Library
from wire import Handler, Json, Refused, encode, library_call

TYPES = {
    **{f"int{bits}_t": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": f"u{bits}" for bits in (8, 16, 32, 64)},
    "char": "i8",
    "float": "f32",
    "double": "f64",
    "long double": "long-double",
    "float complex": "c64",
    "double complex": "c128",
    "string": "string",
}
STATUSES = {"OK": "ready", "NotReady": "not-ready", "EndOfStream": "end"}


class Reader:
    """Puts each question to one `Stream`."""

    def __init__(self, library: Library, buffers: Buffers) -> None:
        self.library, self.buffers = library, buffers
        self.stream: Any = None
        self.name = ""
        self.in_step = False
        self.first_boxes: dict[str, Json] = {}

    def requests(self) -> dict[str, Handler]:
        return {
            "open-reader": self.open,
            "next-step": self.next_step,
            "count-steps": self.count_steps,
            "variables": self.variables,
            "attributes": self.attributes,
            "describe": self.describe,
            "blocks": self.blocks,
            "statistics": self.statistics,
            "get": self.get,
            "close-reader": self.close,
        }

    def open(self, request: Json) -> None:
        self.in_step, self.first_boxes = False, {}
        self.name = Path(request["path"]).name
        mode = "r" if request["access"] == "steps" else "rra"
        with library_call():
            # By design, ADIOS2 would otherwise wait for a dataset that does not exist yet.
            self.stream = self.library.open(request["path"], mode, {"OpenTimeoutSecs": "0"})

    def close(self, _: Json) -> None:
        stream, self.stream = self.stream, None
        if stream is not None:
            with library_call():
                if self.in_step:
                    stream.end_step()
                stream.close()
            # ADIOS2 2.12 leaves a reader's timings here, and has no parameter against that.
            Path(f"/tmp/{self.name}_{os.getpid():x}_profiling.json").unlink(missing_ok=True)

    def next_step(self, request: Json) -> Json:
        was_in_step, self.in_step, self.first_boxes = self.in_step, False, {}
        with library_call():
            if was_in_step:
                self.stream.end_step()
            status = self.stream.begin_step(**({"timeout": 0.0} if request["poll"] else {}))
        for name, word in STATUSES.items():
            if status == getattr(self.library.constants.StepStatus, name):
                self.in_step = word == "ready"
                return {"reply": "step", "status": word}
        raise Refused(f"begin_step gave {status}")

    def count_steps(self, _: Json) -> Json:
        with library_call():
            return {"reply": "count", "steps": self.stream.num_steps()}

    def variables(self, _: Json) -> Json:
        with library_call():
            available = self.stream.available_variables()
        variables = [
            {"name": name, "steps": None if self.in_step else int(facts["AvailableStepsCount"])}
            for name, facts in available.items()
        ]
        return {"reply": "variables", "variables": variables}

    def attributes(self, _: Json) -> Json:
        with library_call():
            names = self.stream.available_attributes()
            values = {name: self.attribute(name) for name in names}
        attributes = [{"name": name, "value": encode(value)} for name, value in values.items()]
        return {"reply": "attributes", "attributes": attributes}

    def attribute(self, name: str) -> Any:
        value = self.stream.read_attribute(name)
        # ADIOS2 2.10 gives a sequence even for a single value, and says which it is apart.
        if self.library.module.__version__.startswith("2.10.") and np.ndim(value) == 1:
            return value[0] if self.stream.inquire_attribute(name).single_value() else value
        return value

    def variable(self, name: str) -> Any:
        with library_call():
            variable = self.stream.inquire_variable(name)
        if variable is None:
            raise Refused(f"inquire_variable finds no {name!r}")
        return variable

    def describe(self, request: Json) -> Json:
        variable = self.variable(request["variable"])
        with library_call():
            # Only `bp5` has a type for each step.
            if request["step"] and not self.library.is_adios2:
                variable.set_step_selection([request["step"], 1])
            name, shape = variable.type(), list(variable.shape(request["step"]))
            is_local_array = not shape and not variable.single_value()
        return {
            "reply": "description",
            "type": TYPES[name],
            "shape": None if is_local_array else shape,
        }

    def blocks(self, request: Json) -> Json:
        name, step = request["variable"], request["step"] or 0
        is_local = self.describe(request)["shape"] is None
        with library_call():
            if self.library.is_adios2:
                listed = self.stream.engine.blocks_info(name, step)
            else:
                listed = self.stream.all_blocks_info(name)[step]
        blocks = [
            {
                "start": None if is_local else numbers(block["Start"]),
                "count": numbers(block["Count"]),
            }
            for block in listed
        ]
        return {"reply": "blocks", "blocks": blocks}

    def statistics(self, request: Json) -> Json:
        with library_call():
            least, greatest = self.stream.minmax(request["variable"])
        return {
            "reply": "statistics",
            "bounds": None if least is None else encode((least, greatest)),
        }

    def get(self, request: Json) -> Json:
        name, selection = request["variable"], self.selection(request)
        if request["into"]:
            buffer = self.buffers.allocate(request["into"])
            with library_call():
                self.stream.read_in_buffer(name, buffer.view, **selection)
            return {"reply": "array", "array": buffer.content()}
        with library_call():
            value = self.stream.read(name, **selection)
        array = encode(value)
        if self.describe(request)["shape"] == []:
            # A single value comes back with or without an axis of steps.
            array["shape"] = array["shape"] or [1]
            if request["steps"] is None and array["shape"] == [1]:
                array["shape"] = []
        elif request["steps"] and array["shape"]:
            # The steps come back folded into the first axis.
            array["shape"][:1] = [request["steps"], array["shape"][0] // request["steps"]]
        return {"reply": "array", "array": array}

    def selection(self, request: Json) -> Json:
        selection = {"block_id": request["block"], **self.box(request)}
        if request["step"] is not None:
            steps = 1 if request["steps"] is None else request["steps"]
            selection["step_selection"] = [request["step"], steps]
        return selection

    def box(self, request: Json) -> Json:
        """ADIOS2 keeps a variable's last selection, so going back to none restores its first."""
        name, region = request["variable"], request["region"] or {}
        if not region and request["block"] is None:
            return self.first_boxes.get(name, {})
        if self.library.is_adios2 and name not in self.first_boxes:
            variable = self.variable(name)
            with library_call():
                box = {"start": variable.start(), "count": variable.count()}
                self.first_boxes[name] = box if variable.shape() else {}
        return region


def numbers(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]
