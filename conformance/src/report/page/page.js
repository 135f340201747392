"use strict";

const STANDINGS = {
  pass: "passed",
  fixed: "fixed",
  known: "known failures",
  old: "old failures",
  open: "open differences",
  new: "new failures",
  stale: "stale known failures",
  unsupported: "unsupported",
  "not-run": "not run",
};
const GRAVEST_FIRST = ["new", "stale", "fixed", "known", "old", "open", "pass", "not-run", "unsupported"];
const FAILURES = GRAVEST_FIRST.slice(0, 6);
const FIRST_ROWS = 20;
const MORE_ROWS = 200;

let report;
const view = { pair: null, rule: null, verdict: "failures", search: "", limit: FIRST_ROWS };

const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");
const ran = (result) => !["unsupported", "not-run"].includes(result.standing);

// The only way in which the report reaches the document. `append` makes text nodes of strings.
function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child != null));
  return element;
}
const code = (text, className = "") => el("code", { className }, text);
const badge = (standing, text) => el("span", { className: `badge ${standing}` }, text);

function group(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of keysOf(item)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(item);
    }
  }
  return groups;
}

function tally(results) {
  const groups = group(results, (result) => [result.standing]);
  const present = Object.keys(STANDINGS).filter((standing) => groups.has(standing));
  return new Map(present.map((standing) => [standing, groups.get(standing).length]));
}
const gravest = (counts) => GRAVEST_FIRST.find((standing) => counts.has(standing));
const describe = (counts) => [...counts].map(([s, n]) => `${STANDINGS[s]}: ${number(n)}`).join(", ");

function bar(counts) {
  const parts = [...counts].map(([className, n]) => el("i", { className, style: `flex: ${n}` }));
  return el("span", { className: "bar", title: describe(counts) }, ...parts);
}

function choose(change) {
  Object.assign(view, { limit: FIRST_ROWS }, change);
  drawResults();
}

// A button that narrows the list to one pair or rule, and widens it again when pressed twice.
function toggle(field, value, properties, ...children) {
  const onclick = () => {
    choose({ [field]: view[field] === value ? null : value });
    byId("selection").scrollIntoView({ block: field === "rule" ? "start" : "nearest" });
  };
  const isChosen = () => view[field] === value;
  return el("button", { ...properties, onclick, isChosen }, ...children);
}

function drawHeader() {
  const counts = tally(report.results);
  const tone = { Failed: "new", "As expected": "pass" }[report.headline] ?? "not-run";
  Object.assign(byId("headline"), { textContent: report.headline, className: tone });
  byId("scope").append(`${report.scope}; ${number(report.results.length)} results.`);
  for (const [className, n] of counts) {
    byId("totals").append(el("li", { className }, `${STANDINGS[className]} `, el("b", {}, number(n))));
  }
  for (const { name, not_run } of report.implementations) {
    if (not_run) byId("absent").append(el("li", {}, code(name), " did not run: ", code(not_run)));
  }
  byId("suite").append(`bp5-conformance ${report.suiteVersion}`);
}

function cell(results) {
  if (!results) return el("td");
  const counts = tally(results);
  const { pair } = results[0];
  const judged = results.filter(ran).length;
  const score = judged
    ? [el("b", {}, number((counts.get("pass") ?? 0) + (counts.get("fixed") ?? 0))), el("small", {}, ` / ${number(judged)}`)]
    : [el("small", {}, STANDINGS[gravest(counts)])];
  const title = `${pair.writer} to ${pair.reader}; ${describe(counts)}`;
  return el("td", {}, toggle("pair", pair, { className: gravest(counts), title }, ...score, bar(counts)));
}

function drawGrid() {
  const versions = new Map(report.implementations.map(({ name, version }) => [name, version]));
  const version = (name) => el("small", {}, versions.get(name));
  const corner = el("th", { scope: "col" }, el("small", {}, "writer ↓  reader →"));
  const heads = report.readers.map((name) => el("th", { scope: "col" }, name, version(name)));
  byId("grid").append(el("tr", {}, corner, ...heads));
  const rows = group(report.results, (result) => [result.pair.writer]);
  for (const writer of report.writers) {
    const cells = group(rows.get(writer), (result) => [result.pair.reader]);
    const head = el("th", { scope: "row" }, writer, version(writer));
    const scores = report.readers.map((reader) => cell(cells.get(reader)));
    // A writer that took no part in the run stands for a few stored datasets.
    byId("grid").append(el("tr", { className: versions.has(writer) ? "" : "stored" }, head, ...scores));
  }
}

function drawRules() {
  const byRule = group(report.results, (result) => result.case.rules);
  const heads = ["Rule", "Level", "Summary", "Cases", "Results"];
  byId("rules").append(el("tr", {}, ...heads.map((head) => el("th", { scope: "col" }, head))));
  let covered = 0;
  for (const { id, level, summary } of report.rules) {
    const results = byRule.get(id) ?? [];
    const cases = new Set(results.filter(ran).map((result) => result.case.name)).size;
    if (cases) covered += 1;
    const outcome = cases ? bar(tally(results)) : results.length ? "none ran" : "no case";
    const cells = [toggle("rule", id, {}, id), el("small", {}, level), summary, number(cases), outcome];
    byId("rules").append(el("tr", {}, ...cells.map((content) => el("td", {}, content))));
  }
  byId("covered").append(`${covered} of ${report.rules.length} rules have a case that ran.`);
}

function details(result) {
  const list = el("dl");
  const add = (term, ...content) => list.append(el("dt", {}, term), el("dd", {}, ...content));
  const { difference, case: { rules, scenario } } = result;
  for (const id of new Set(result.rule ? [result.rule, ...rules] : rules)) {
    const rule = report.rules.find((candidate) => candidate.id === id);
    add("Rule", code(id), rule && ` (${rule.level}) ${rule.summary}`);
  }
  if (result.blame) add("At fault", `the ${result.blame}, `, code(result.pair[result.blame]));
  if (difference) {
    add("At", code(difference.at));
    add("Expected", code(difference.expected, "pass"));
    add("Actual", code(difference.actual, "new"));
  }
  if (result.message) add("Message", code(result.message));
  if (result.reason) add("Listed as", result.reason);
  if (result.baseline) add("Baseline", result.baseline);
  if (result.kept) add("Dataset", code(result.kept));
  if (result.replay) add("Replay", el("pre", { className: "replay" }, result.replay));
  const text = report.scenarios.get(scenario);
  const folded = text && el("details", {}, el("summary", {}, code(scenario)), el("pre", {}, text));
  add("Scenario", folded || code(scenario));
  return list;
}

function row(result, index) {
  const { standing, verdict, pair } = result;
  const summary = el(
    "summary",
    {},
    badge(standing, verdict),
    code(result.case.name),
    FAILURES.includes(standing) ? badge(standing, standing) : null,
    el("small", {}, `${pair.writer} → ${pair.reader}`),
  );
  return el("details", { className: "result", open: index === 0 }, summary, details(result));
}

function hasVerdict(result, verdict) {
  if (verdict === "failures") return FAILURES.includes(result.standing);
  return verdict === "all" || verdict === result.verdict;
}

function drawResults() {
  const selected = report.results.filter(
    (result) =>
      (!view.pair || result.pair === view.pair) &&
      (!view.rule || result.case.rules.includes(view.rule)) &&
      result.case.name.toLowerCase().includes(view.search),
  );
  for (const chip of byId("verdicts").children) {
    const count = selected.filter((result) => hasVerdict(result, chip.value)).length;
    chip.textContent = `${chip.value} ${number(count)}`;
    chip.disabled = !count && !chip.isChosen();
  }
  for (const button of document.querySelectorAll("button")) {
    if (button.isChosen) button.setAttribute("aria-pressed", button.isChosen());
  }
  const pair = view.pair ? `${view.pair.writer} → ${view.pair.reader}` : "All pairs";
  byId("selection").textContent = view.rule ? `${pair}, rule ${view.rule}` : pair;
  byId("clear").hidden = !view.pair && !view.rule;

  const shown = selected.filter((result) => hasVerdict(result, view.verdict));
  const rows = shown.slice(0, view.limit).map(row);
  const nothing = view.verdict === "failures" ? "No failures." : "No results.";
  byId("results").replaceChildren(...(rows.length ? rows : [el("p", { className: "hint" }, nothing)]));
  byId("more").hidden = shown.length <= view.limit;
  byId("more").textContent = `Show more (${number(shown.length - rows.length)} left)`;
}

function load() {
  const data = JSON.parse(byId("data").textContent);
  const results = data.results.map((indices) => {
    const [testCase, pair, outcome, replay] = indices.map((index) => data.parts[index]);
    return { case: testCase, pair, ...outcome, ...replay };
  });
  results.sort((a, b) => GRAVEST_FIRST.indexOf(a.standing) - GRAVEST_FIRST.indexOf(b.standing));
  return { ...data, results, scenarios: new Map(data.scenarios) };
}

document.addEventListener("DOMContentLoaded", () => {
  report = load();
  for (const value of ["failures", ...report.verdicts, "all"]) {
    const onclick = () => choose({ verdict: value });
    const isChosen = () => view.verdict === value;
    byId("verdicts").append(el("button", { className: "chip", value, onclick, isChosen }));
  }
  byId("search").oninput = (event) => choose({ search: event.target.value.toLowerCase() });
  byId("clear").onclick = () => choose({ pair: null, rule: null });
  byId("more").onclick = () => choose({ limit: view.limit + MORE_ROWS });
  drawHeader();
  drawGrid();
  drawRules();
  drawResults();
});
