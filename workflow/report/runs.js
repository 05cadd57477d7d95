// The list of runs, its filters, and the story of one run.

const runHeads = ["Run", "Attribution", "Exit", "Started", "Locks", "Labels", "Cause"];
const rowsAtOnce = 100;
let detailLines;
let undrawn = [];

const quoted = (word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word));
const standingOf = (run) => (run.attribution === "valid" && !run.reliable ? "not reliable" : run.attribution);
const labelsOf = (run) => Object.entries(run.labels).map((pair) => pair.join("="));

// NAME=VALUE matches a label exactly. Any other word is sought in the rest of the run. All must hold.
function matchingRuns(chosen) {
  const words = (chosen.get("search")?.match(/(?:"[^"]*"|[^\s"])+/g) ?? []).map((word) => word.replaceAll('"', ""));
  const has = (run, word) => (word.includes("=") ? labelsOf(run).includes(word)
    : run.id.startsWith(word) ||
      [run.state, run.found, run.cause, ...run.locks.map(nameOf)].join(" ").toLowerCase().includes(word.toLowerCase()) ||
      Object.entries(run.labels).flat().includes(word));
  const [attribution, version] = [chosen.get("attribution"), chosen.get("version")];
  return runs.filter((run) => (!attribution || run.attribution === attribution) &&
    (!version || run.locks.some((lock) => nameOf(lock) === version)) && words.every((word) => has(run, word)));
}

function storyOfRun(run) {
  detailLines ??= byId("details").textContent.split("\n");
  const details = JSON.parse(detailLines[run.place]);
  const facts = make("dl");
  const add = (name, ...lines) => {
    if (lines.length) facts.append(make("dt", "", name), make("dd", "", ...lines.map((line) => make("div", "", line))));
  };
  const addSome = (name, list, shown = (item) => item) => list && add(name, ...list.some.map(shown),
    ...leftOut(list.some.length, list.all, "more; see runlock show"));
  const [written, hits, spent, saved] = details.cache;
  add("Command", make("code", "", details.command.map(quoted).join(" ") || "none was recorded"));
  add("Where", [details.user, details.host].filter(Boolean).join(" on "), ...(details.git ? [`commit ${details.git}`] : []));
  add("Locks", ...run.locks.map((lock) => `${nameOf(lock)} ${lock.digest ?? "(not readable)"}`));
  addSome("Checks", details.checks, ([name, time, pass]) => `${name} ${pass ? "passed" : "failed"} at ${moment(time)}`);
  add("Answers", `${number(written)} paid for (spent ${number(spent)}), ${number(hits)} served (saved ${number(saved)})`);
  addSome("Served by", details.served_by, runLink);
  addSome("Served to", details.served_to, runLink);
  addSome("Refused", details.refusals);
  addSome("Vouched for", details.vouches);
  addSome("Outputs", details.outputs, ([path, digest]) => `${path} ${brief(digest)}`);
  add("Metrics", ...Object.entries(run.metrics).map(([name, value]) => `${name} = ${value}`));
  const short = (value) => (value ?? "").replace(/^(sha256:[0-9a-f]{12})[0-9a-f]{52}$/, "$1");
  const findings = details.findings.map((f) => [f.phase, f.kind + (f.advisory ? " (advisory)" : ""),
    f.instrument ?? "", f.subject ?? "", short(f.expected), short(f.observed), f.detail ?? ""]);
  return [make("p", "", `Run ${run.id} is ${standingOf(run)}: ${run.cause || attributions.valid.meaning}.`), facts,
    findings.length ? table(["Check", "Finding", "Instrument", "Of", "Frozen", "Found", "Detail"], findings) : note("No findings."),
    ...leftOut(findings.length, details.findings[0]?.of ?? 0, `more findings; see runlock show ${brief(run.id)}`)];
}

const rowOfRun = (run) => openable(runHeads, brief(run.id),
  [badge(run.attribution), run.state === "closed" ? `${run.ending ?? ""}` : run.state, moment(run.started),
    run.locks.map(nameOf).join(", "), labelsOf(run).join(" "), run.cause],
  "run", run.id, () => storyOfRun(run));

function drawMoreRuns(count = rowsAtOnce) {
  const rows = undrawn.splice(0, count).map(rowOfRun);
  byId("runs").querySelector("tbody").append(...rows);
  byId("more").hidden = !undrawn.length;
  byId("undrawn").textContent = undrawn.length ? `${number(undrawn.length)} more runs match.` : "";
  return rows;
}

function drawRuns(matching) {
  const older = sum(Object.values(data.totals)) - runs.length;
  byId("count").textContent = `${number(matching.length)} of ${number(runs.length)} match.` + (!older ? ""
    : ` Left out: ${number(older)} older runs, none of them invalid. The totals, the timeline and the money count them; see runlock runs.`);
  byId("runs").replaceChildren(table(runHeads, []));
  undrawn = [...matching];
  drawMoreRuns();
}

// A run that a link names is shown even if it is far down the list, or is filtered out.
function includeRun(id) {
  const run = runs.find((one) => one.id === id);
  if (!run || byId("runs").querySelector(`[data-value="${id}"]`)) return;
  undrawn = [run, ...undrawn.filter((other) => other !== run)];
  byId("runs").querySelector("tbody").prepend(...drawMoreRuns(1));
}
