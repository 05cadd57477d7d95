"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const attributions = {
  valid: { mark: "✓", meaning: "every check passed" },
  invalid: { mark: "✕", meaning: "a later check failed, or revoked" },
  unproven: { mark: "?", meaning: "no postflight vouches for it" },
  refused: { mark: "⊘", meaning: "nothing ran" },
};
const rowsAtOnce = 100;

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 4 });
const moment = (time) => time.slice(0, 19).replace("T", " ");
const nameOf = (lock) => `${lock.instrument} ${lock.version}`.trim();
const labelsOf = (run) => Object.entries(run.labels).map((pair) => pair.join("=")).join(" ");
const sum = (values) => values.reduce((a, b) => a + b, 0);

// Strings only ever become text nodes, so nothing from the ledger is read as markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

const note = (text) => make("p", "note", text);
const row = (cells, tag = "td") => make("tr", "", ...cells.map((cell) => make(tag, "", cell)));
const table = (heads, rows) =>
  make("table", "", make("thead", "", row(heads, "th")), make("tbody", "", ...rows));
const badge = (name, count = "") =>
  make("span", `badge ${name}`, `${attributions[name].mark} ${count} ${name}`);
const leftOut = (shown, all, what) =>
  all > shown ? [note(`Left out: ${number(all - shown)} ${what}.`)] : [];

function drawTotals() {
  byId("made").textContent = `Made ${moment(data.made)} UTC. All times are UTC.`;
  for (const [name, { meaning }] of Object.entries(attributions)) {
    const tile = make("button", "", make("strong", "", number(data.totals[name] ?? 0)),
      badge(name), make("small", "", meaning));
    tile.addEventListener("click", () => {
      byId("attribution").value = name;
      byId("attribution").focus();
      drawRuns();
    });
    byId("totals").append(tile);
    byId("attribution").append(new Option(name));
  }
}

function drawLane(lane, bins) {
  const slices = Array.from({ length: bins }, () => make("div", "slice"));
  const heights = slices.map((_, bin) => sum(lane.cells.filter((c) => c[0] === bin).map((c) => c[2])));
  const counts = [];
  for (const name of Object.keys(attributions)) {
    const cells = lane.cells.filter((cell) => cell[1] === name);
    for (const [bin, , count] of cells) {
      const bar = make("i", name);
      bar.style.height = `${(100 * count) / Math.max(...heights)}%`;
      bar.title = `${number(count)} ${name}`;
      slices[bin].append(bar);
    }
    if (cells.length) counts.push(badge(name, number(sum(cells.map((cell) => cell[2])))));
  }
  return make("div", "lane", make("div", "", nameOf(lane)), make("div", "slices", ...slices),
    make("div", "", ...counts));
}

function drawTimeline() {
  const { lanes, bins, from, to, all_lanes: all } = data.timeline;
  if (!lanes.length) return byId("timeline").append(note("There are no runs yet."));
  const axis = make("div", "axis note", make("span", "", moment(from)), make("span", "", moment(to)));
  byId("timeline").append(...lanes.map((lane) => drawLane(lane, bins)),
    make("div", "lane", make("div"), axis), ...leftOut(lanes.length, all, "older versions"));
}

function drawDrift() {
  if (!data.drift.length) return byId("drift").append(note("No check has found a changed file."));
  byId("drift").append(table(["Path", "Runs"], data.drift.map((d) => row([d.path, number(d.runs)]))),
    ...leftOut(data.drift.length, data.drift[0].all_paths, "more paths"));
}

function drawCache() {
  if (!data.populations.length) return byId("cache").append(note("The cache has not been used."));
  const rows = data.populations.map((p) => row([nameOf(p), p.scope.slice(7, 15),
    ...[p.entries, p.quarantined, p.hits, p.misses, p.saved].map(number)]));
  byId("cache").append(
    table(["Population", "Scope", "Entries", "Quarantined", "Hits", "Misses", "Cost saved"], rows),
    ...leftOut(rows.length, data.all_populations, "older populations; see runlock cache stats"));
}

function storyOf(run) {
  const brief = (value) => (value ?? "").replace(/^(sha256:[0-9a-f]{12})[0-9a-f]{52}$/, "$1");
  const findings = run.findings.map((f) => row([f.phase, f.kind + (f.advisory ? " (advisory)" : ""),
    f.subject ?? "", brief(f.expected), brief(f.observed), f.detail ?? ""]));
  const cell = make("td", "", note(`Run ${run.id} on ${run.host} is ${run.attribution}: ${run.reason}.`),
    findings.length ? table(["Check", "Finding", "Of", "Frozen", "Found", "Detail"], findings) : note("No findings."),
    ...leftOut(findings.length, run.all_findings, `more findings; see runlock show ${run.id.slice(0, 12)}`));
  cell.colSpan = 7;
  return make("tr", "story", cell);
}

function rowOf(run) {
  const opener = make("button", "opener", run.id.slice(0, 12));
  const ending = run.signal === null ? `${run.exit_code ?? ""}` : `signal ${run.signal}`;
  const line = row([opener, badge(run.attribution), run.state, ending, moment(run.started),
    run.locks.map(nameOf).join(", "), labelsOf(run)]);
  opener.setAttribute("aria-expanded", "false");
  opener.addEventListener("click", () => {
    const opening = opener.getAttribute("aria-expanded") === "false";
    opener.setAttribute("aria-expanded", opening);
    if (opening) line.after(storyOf(run));
    else line.nextSibling.remove();
  });
  return line;
}

const searchable = data.runs.map((run) => [run.id, run.state, run.host, labelsOf(run),
  ...run.locks.map(nameOf), ...run.findings.map((f) => `${f.kind} ${f.subject}`)].join(" ").toLowerCase());
let undrawn = [];

function drawMoreRuns() {
  const rows = undrawn.splice(0, rowsAtOnce).map(rowOf);
  byId("runs").querySelector("tbody").append(...rows);
  byId("more").hidden = !undrawn.length;
  return rows;
}

function drawRuns() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const wanted = byId("attribution").value;
  undrawn = data.runs.filter((run, i) =>
    (!wanted || run.attribution === wanted) && words.every((word) => searchable[i].includes(word)));
  const older = sum(Object.values(data.totals)) - data.runs.length;
  byId("count").textContent = `${number(undrawn.length)} of ${number(data.runs.length)} match.` +
    (older ? ` Left out: ${number(older)} older runs, which the charts do count; see runlock runs.` : "");
  byId("runs").replaceChildren(table(["Run", "Attribution", "State", "Exit", "Started", "Locks", "Labels"], []));
  drawMoreRuns();
}

drawTotals();
drawTimeline();
drawDrift();
drawCache();
drawRuns();
byId("guarantees").append(table(["Evidence", "Shows", "Leaves open"],
  data.guarantees.map((g) => row([g.evidence, g.shows, g.leaves_open.replaceAll("`", "")]))));
byId("search").addEventListener("input", drawRuns);
byId("attribution").addEventListener("change", drawRuns);
byId("more").addEventListener("click", () => drawMoreRuns()[0].querySelector("button").focus());
