"""report.html in Chromium. Run by ci/browser.sh."""

import json
import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

HOSTILE = """</script><!--<script><img src=x onerror="window.ran=1">'"&amp;${1}/* data */"""
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def result(case, writer, reader, verdict="pass", **fields):
    identity = {"case": case, "scenario": case, "writer": writer, "reader": reader}
    usual = {"verdict": verdict, "known": False, "rules": ["SEL-1"], "level": "required"}
    return identity | usual | fields


SAMPLE = [
    result("box", "ours", "ours"),
    result("box", "ours", "theirs"),
    result("cut", "ours", "theirs", "timeout", known=True, reason="It waits.", rules=["COM-7"]),
    result("device", "ours", "ours", "not-run", rules=["BUF-4"]),
    result(
        "strided",
        "theirs",
        "ours",
        "wrong-data",
        rules=["BUF-1"],
        blame="writer",
        difference={"at": "a[1]", "expected": "2", "actual": "1"},
        replay="bp5-conformance --filter strided",
    ),
]


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "install Chromium, or name it in $CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page for some results. It must log no error and ask for no other file."""
    page, errors, requests = browser.new_page(), [], []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def show(results, implementations=()):
        report = {
            "format": 1,
            "suite_version": "0.1.0",
            "counts": {"scenarios": 4, "cases": 4, "generated": 0},
            "implementations": list(implementations),
            "scenarios": {r["scenario"]: f"text of {r['scenario']}" for r in results},
            "results": results,
        }
        (tmp_path / "input.json").write_text(json.dumps(report))
        merge = [os.environ["BP5_CONFORMANCE"], "merge", tmp_path / "input.json", "--out", tmp_path]
        assert subprocess.run(merge, stdout=subprocess.DEVNULL, check=False).returncode in (0, 1)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield show
    page.close()
    assert (errors, len(requests)) == ([], 1)


def cases(page):
    return page.locator(".result > summary > code")


def field(page, term):
    return page.locator(f".result[open] dt:text-is('{term}') + dd")


def test_the_grid_scores_each_pair_and_the_gravest_failure_comes_first(show):
    page = show(SAMPLE)
    expect(page.locator("#headline")).to_have_text("Failed")
    expect(page.locator("#grid td")).to_have_text(["1 / 1", "1 / 2", "0 / 1", ""])
    expect(cases(page)).to_have_text(["strided", "cut"])


def test_a_cell_shows_its_failures_in_full(show):
    page = show(SAMPLE)
    page.get_by_title("theirs to ours").click()
    expect(cases(page)).to_have_text(["strided"])
    expect(field(page, "Rule")).to_contain_text("BUF-1 (required) A buffer stores its logical")
    expect(field(page, "At fault")).to_have_text("the writer, theirs")
    expect(field(page, "Expected")).to_have_text("2")
    expect(field(page, "Actual")).to_have_text("1")
    expect(field(page, "Replay")).to_have_text("bp5-conformance --filter strided")
    field(page, "Scenario").locator("summary").click()
    expect(page.get_by_text("text of strided")).to_be_visible()

    page.get_by_title("ours to theirs").press("Enter")
    expect(field(page, "Listed as")).to_have_text("It waits.")
    page.locator("#clear").click()
    expect(cases(page)).to_have_count(2)


def test_verdict_and_search_narrow_the_list(show):
    page = show(SAMPLE)
    page.get_by_role("button", name="pass 2", exact=True).click()
    expect(cases(page)).to_have_text(["box", "box"])
    expect(page.get_by_role("button", name="crash 0")).to_be_disabled()
    page.get_by_role("button", name="all 5").click()
    page.get_by_label("Find a case").fill("DEV")
    expect(cases(page)).to_have_text(["device"])


def test_a_rule_is_covered_only_by_a_case_that_ran(show):
    page = show(SAMPLE)
    expect(page.locator("#covered")).to_contain_text("3 of ")
    expect(page.locator("#rules tr", has_text="BUF-4")).to_contain_text("none ran")
    expect(page.locator("#rules tr", has_text="DIR-1")).to_contain_text("no case")
    page.get_by_role("button", name="COM-7").click()
    expect(cases(page)).to_have_text(["cut"])


@pytest.mark.parametrize("text", [HOSTILE, "__proto__"])
def test_names_and_messages_stay_text(show, text):
    notes = dict.fromkeys(["message", "reason", "replay"], text)
    difference = dict.fromkeys(["at", "expected", "actual"], text)
    failure = result(text, text, text, "crash", rules=[text], difference=difference, **notes)
    page = show([failure], [dict.fromkeys(["name", "version", "not_run"], text)])
    page.locator("#grid button").click()
    for term in ["Rule", "At", "Expected", "Actual", "Message", "Listed as", "Replay"]:
        expect(field(page, term)).to_have_text(text)
    expect(field(page, "Scenario").locator("pre")).to_have_text(f"text of {text}")
    expect(page.locator("#grid th").nth(1)).to_have_text(text * 2)
    expect(page.locator("#absent")).to_have_text(f"{text} did not run: {text}")
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("window.ran") is None


def test_a_large_run_is_listed_a_page_at_a_time(show):
    names = [f"implementation-{n}" for n in range(8)]
    page = show([result(f"case-{n}", w, r) for n in range(400) for w in names for r in names])
    expect(page.locator("#headline")).to_have_text("As expected")
    expect(page.locator("#grid button")).to_have_text(["400 / 400"] * 64)
    page.get_by_role("button", name="all 25,600").click()
    expect(cases(page)).to_have_count(20)
    page.locator("#more").click()
    expect(cases(page)).to_have_count(220)
