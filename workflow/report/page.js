// The page as a whole: what is drawn once, and what follows the address.

function drawHeader() {
  document.title = byId("project").textContent = `${data.project}: runlock report`;
  byId("made").textContent = `${number(sum(Object.values(data.totals)))} runs, which spent ${number(moneyIn("spent"))} ` +
    `and saved ${number(moneyIn("saved"))}. Made ${moment(data.made)}. All times are UTC.`;
  for (const section of document.querySelectorAll("section")) {
    section.tabIndex = -1;
    document.querySelector("nav").append(link({ at: section.dataset.name }, "", section.querySelector("h2").textContent));
  }
  for (const [name, { meaning }] of Object.entries(attributions)) {
    byId("totals").append(link({ attribution: name, at: "runs" }, "",
      make("strong", "", number(data.totals[name] ?? 0)), badge(name), make("small", "", meaning)));
  }
}

function drawTables() {
  const draw = (id, heads, rows, all, whenEmpty, what) => byId(id).append(
    ...(rows.length ? [table(heads, rows), ...leftOut(rows.length, all, what)] : [note(whenEmpty)]));
  draw("drift", ["Path", "Runs that found it changed"], data.drift.map((d) => [d.path, number(d.runs)]),
    data.drift[0]?.all_paths, "No check has found a changed file.", "more paths");
  draw("cache", ["Version", "Scope", "Entries", "Quarantined", "Hits", "Misses", "Cost saved"],
    data.populations.map((p) => [nameOf(p), brief(p.scope), ...[p.entries, p.quarantined, p.hits, p.misses, p.saved].map(number)]),
    data.all_populations, "The cache has not been used.", "older versions; see runlock cache stats");
  draw("quarantines", ["Run", "Entries", "Why"], data.quarantines.map((q) => [runLink(q.run), number(q.entries), q.reason]),
    data.quarantines[0]?.all_runs, "There are none.", "runs with fewer");
  draw("guarantees", ["Evidence", "Shows", "Leaves open"],
    data.guarantees.map((g) => [g.evidence, g.shows, g.leaves_open.replaceAll("`", "")]));
}

const labelNames = [...new Set(runs.flatMap((run) => Object.keys(run.labels)))].sort();
// Each control, with the value that it has when the address names none.
const defaults = {
  attribution: "", version: "", search: "", metric: data.metrics[0] ?? "", arms: labelNames.includes("arm") ? "arm" : "",
};
let drawnFor = {};
let isTyping = false;

function followAddress(mayScroll) {
  const chosen = view();
  const now = {};
  for (const [name, otherwise] of Object.entries(defaults)) {
    now[name] = chosen.get(name) ?? otherwise;
    if (byId(name).value !== now[name]) byId(name).value = now[name];
  }
  const differs = (...names) => names.some((name) => now[name] !== drawnFor[name]);
  const matching = matchingRuns(chosen);
  if (differs("attribution", "version", "search")) drawRuns(matching);
  if (differs(...Object.keys(defaults))) drawMetric(matching, now.metric, now.arms);
  drawnFor = now;
  includeRun(chosen.get("run"));
  for (const name of ["run", "lock"]) {
    for (const opener of document.querySelectorAll(`.of-${name}`)) opener.setOpen(opener.dataset.value === chosen.get(name));
  }
  if (!mayScroll) return;
  const at = chosen.get("at") ?? ["run", "lock"].find((name) => chosen.has(name));
  const target = [...document.querySelectorAll("section")].find((section) => section.dataset.name === at) ??
    [...document.querySelectorAll("[aria-expanded=true]")].find((opener) => opener.classList.contains(`of-${at}`));
  target?.focus({ preventScroll: true });
  target?.scrollIntoView();
}

// The letters of one search make one step of history.
function go(changes) {
  const isSearch = "search" in changes;
  const step = isSearch && isTyping ? "replaceState" : "pushState";
  history[step](null, "", addressWith({ at: null, ...(Object.keys(changes).some((name) => name in defaults) && { run: null }), ...changes }));
  isTyping = isSearch;
  followAddress("at" in changes);
}

function connectControls() {
  const offer = (id, values) => values.forEach((value) => byId(id).append(new Option(value, value)));
  offer("attribution", Object.keys(attributions));
  offer("version", [...new Set(data.locks.map(nameOf))]);
  offer("metric", data.metrics);
  offer("arms", labelNames);
  byId("metric-choices").hidden = !data.metrics.length;
  for (const [name, otherwise] of Object.entries(defaults)) {
    byId(name).addEventListener(name === "search" ? "input" : "change",
      () => go({ [name]: byId(name).value === otherwise ? null : byId(name).value }));
  }
  byId("search").addEventListener("blur", () => { isTyping = false; });
  byId("more").addEventListener("click", () => drawMoreRuns()[0].querySelector("button").focus());
  document.addEventListener("click", (event) => {
    const changes = event.target.closest("a")?.changes;
    if (!changes || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  });
  addEventListener("popstate", () => {
    isTyping = false;
    followAddress(true);
  });
}

drawHeader();
drawTimeline();
drawMoney();
drawVersions();
drawTables();
connectControls();
followAddress(true);
