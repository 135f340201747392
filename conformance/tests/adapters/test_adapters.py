"""The Python adapters against real ADIOS2. Run by ci/adapters.sh."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import adios2
import jsonschema
import numpy as np

ROOT = Path(__file__).parents[3]
ADAPTERS = ROOT / "conformance/adapters"
SUITE = os.environ["BP5_CONFORMANCE"]


def verdicts(folder, adapter, name, pattern):
    """Runs the suite, and counts the verdicts on the adapter's reading."""
    options = ["--impl", "reference", "--adapter", adapter, "--filter", pattern, "--out", folder]
    subprocess.run([SUITE, *options], check=True, timeout=300)
    results = json.loads((folder / "report.json").read_text())["results"]
    return Counter(result["verdict"] for result in results if result["reader"] == name)


def test_the_adapter_in_the_manual_passes_what_it_declares(tmp_path):
    manual = (ROOT / "docs/adapters.md").read_text()
    assert (ADAPTERS / "example.py").read_text() in re.findall(
        r"```python\n(.*?)```", manual, re.DOTALL
    )
    command = shlex.join([sys.executable, str(ADAPTERS / "example.py")])
    assert verdicts(tmp_path, command, "example", "arrays/one-block") == {
        "pass": 10,
        "unsupported": 2,
    }


def test_real_traffic_fits_the_schema(tmp_path):
    adapter = shlex.join([SUITE, "adapter", "reference"])
    log = shlex.quote(str(tmp_path / "log"))
    tapped = shlex.join(["sh", "-c", f"tee {log}.$$.in | {adapter} | tee {log}.$$.out"])
    subprocess.run([SUITE, "--adapter", tapped, "--filter", "a*"], check=True, timeout=300)
    validator = jsonschema.Draft202012Validator(
        json.loads((ADAPTERS / "protocol.schema.json").read_text())
    )
    lines = {line for log in tmp_path.glob("log.*") for line in log.read_text().splitlines()}
    messages = [json.loads(line) for line in sorted(lines)]
    kinds = {message.get("request") or message.get("reply"): message for message in messages}
    assert {None, "write-step", "get", "array", "attributes", "blocks"} <= kinds.keys()
    for message in [*kinds.values(), *messages[::20]]:
        validator.validate(message)
    assert not validator.is_valid({"reply": "count", "steps": -1})


def test_exported_values_are_what_adios2_reads(tmp_path):
    filters = [f"--filter=arrays/one-block/type={name}" for name in ("u64", "f32")]
    export = [SUITE, "export", tmp_path, *filters]
    subprocess.run(export, check=True, timeout=300)
    compared = 0
    for path in tmp_path.glob("**/expected.json"):
        [questions] = json.loads(path.read_text())["readings"][0]["rounds"]
        with adios2.FileReader(str(path.with_name("dataset.bp"))) as reader:
            for question in questions:
                if question["request"]["request"] == "get":
                    cells = reader.read(question["request"]["variable"])
                    values = question["expected"]["array"]["values"]
                    np.testing.assert_array_equal(cells, np.array(values).astype(cells.dtype))
                    compared += 1
    assert compared == 2
    assert subprocess.run(export, check=False).returncode == 2, "a full folder is refused"


def test_merged_shards_equal_the_whole_run(tmp_path):
    def results(*arguments, out):
        subprocess.run([SUITE, *arguments, "--out", out], cwd=tmp_path, check=True, timeout=300)
        return sorted(map(str, json.loads((tmp_path / out / "report.json").read_text())["results"]))

    run = ["--impl", "reference", "--filter", "arrays/*"]
    assert all(results(*run, "--shard", f"{part}/3", out=part) for part in "123")
    assert results("merge", *"312", out="merged") == results(*run, out="whole")
    assert subprocess.run([SUITE, "merge", *"13"], cwd=tmp_path, check=False).returncode == 2
