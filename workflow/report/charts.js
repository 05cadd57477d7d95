// The timeline, money and metrics. Marks are placed by percentages, so they fit any width.

const percent = (fraction) => `${100 * fraction}%`;

function axis(ticks) {
  return make("div", "axis", ...ticks.map(([at, text]) => {
    const tick = make("span", "tick", text);
    tick.style.left = percent(at);
    return tick;
  }));
}

// At most five round moments.
function timeAxis() {
  const [from, to] = [data.timeline.from, data.timeline.to].map(Date.parse);
  const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;
  const steps = [1, 10, 100, 250, second, 2 * second, 5 * second, 15 * second, 30 * second, minute,
    2 * minute, 5 * minute, 15 * minute, 30 * minute, hour, 3 * hour, 6 * hour, 12 * hour, day,
    2 * day, 4 * day, 7 * day, 14 * day, 30 * day, 91 * day, 182 * day, 365 * day];
  const step = steps.find((one) => (to - from) / one <= 5) ?? (to - from) / 4;
  const [start, end] = step >= 30 * day ? [0, 10] : step >= day ? [5, 10] : step >= 3 * hour ? [5, 16]
    : step >= minute ? [11, 16] : step >= second ? [11, 19] : [14, 22];
  const ticks = [];
  for (let at = Math.ceil(from / step) * step; at <= to; at += step) {
    ticks.push([(at - from) / (to - from || 1), new Date(at).toISOString().slice(start, end).replace("T", " ")]);
  }
  return axis(ticks);
}

// Round values that span those given.
function scale(least, most) {
  const rough = (most - least || Math.abs(most) || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(least / step);
  const count = Math.min(6, Math.max(1, Math.ceil(most / step) - first));
  const place = (value) => (value / step - first) / count;
  return { place, ticks: Array.from({ length: count + 1 }, (_, i) => [i / count, number((first + i) * step)]) };
}

const lane = (name, plot, summary = []) =>
  make("div", "lane", make("div", "", name), plot, make("div", "", ...summary));

function timelineLane(version, bins) {
  const slices = Array.from({ length: bins }, () => make("div", "slice"));
  const heights = slices.map((_, bin) => sum(version.cells.filter((c) => c[0] === bin).map((c) => c[2])));
  const counts = [];
  for (const name of Object.keys(attributions)) {
    const cells = version.cells.filter((cell) => cell[1] === name);
    for (const [bin, , count] of cells) {
      const bar = make("i", name);
      bar.style.height = percent(count / Math.max(...heights));
      bar.title = `${number(count)} ${name}`;
      slices[bin].append(bar);
    }
    if (cells.length) counts.push(badge(name, number(sum(cells.map((cell) => cell[2])))));
  }
  return lane(nameOf(version), make("div", "slices", ...slices), counts);
}

function drawTimeline() {
  const { lanes, bins, from, to, all_lanes: all } = data.timeline;
  if (!lanes.length) return byId("timeline").append(note("There are no runs yet."));
  byId("timeline").append(note(`The runs of each version, from ${moment(from)} to ${moment(to)}.`),
    ...lanes.map((version) => timelineLane(version, bins)), lane("", timeAxis()),
    ...leftOut(lanes.length, all, "older versions"));
}

const moneyIn = (name) => sum(data.money.map((slice) => slice[name]));

function drawMoney() {
  const most = Math.max(moneyIn("spent"), moneyIn("saved"));
  if (!most) return byId("money").append(note("No cost was recorded. The gateway needs --prices for that."));
  const { place, ticks } = scale(0, most);
  const shape = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
    return element;
  };
  const { bins } = data.timeline;
  const plot = shape("svg", { viewBox: `0 -1 ${bins} 1`, preserveAspectRatio: "none", "aria-hidden": true });
  for (const name of ["spent", "saved"]) {
    let total = 0;
    const steps = data.money.map((slice) => `H${slice.bin + 0.5}V${-place((total += slice[name]))}`);
    plot.append(shape("path", { class: name, d: `M0 0${steps.join("")}H${bins}` }));
  }
  const levels = ticks.map(([at, text]) => {
    const level = make("span", "level", text);
    level.style.bottom = percent(at);
    return level;
  });
  const key = (name, mark) => make("span", `badge ${name}`, `${mark} ${number(moneyIn(name))} ${name}`);
  byId("money").append(
    lane("Totals so far", make("div", "graph", ...levels, plot), [key("spent", "━"), key("saved", "╍")]),
    lane("", timeAxis()));
}

function point(run, metric, place, isTabStop) {
  const isValid = run.attribution === "valid";
  const text = `${number(run.metrics[metric])}, run ${brief(run.id)}, ${standingOf(run)}` +
    (run.shares ? ", shares answers" : "");
  const mark = link({ run: run.id, at: "run" },
    `point ${run.attribution}${run.reliable ? "" : " apart"}${run.shares ? " shares" : ""}`,
    run.reliable ? "" : isValid ? "!" : attributions[run.attribution].mark);
  mark.style.left = percent(place(run.metrics[metric]));
  mark.title = mark.ariaLabel = text;
  if (!isTabStop) mark.tabIndex = -1;
  return mark;
}

// One lane for each version and arm. It shows the runs that the filters let through.
function drawMetric(matching, metric, arms) {
  const mostLanes = 40, mostPoints = 300;
  const measured = matching.filter((run) => own(run.metrics, metric) !== undefined);
  if (!measured.length) {
    return byId("points").replaceChildren(note(data.metrics.length ? "No run that matches the filters has this metric."
      : "No run has metrics. Record them with runlock run --metrics FILE."));
  }
  const versions = new Map();
  for (const run of measured) {
    const version = run.locks.map(nameOf).join(", ");
    const arm = own(run.labels, arms) === undefined ? "" : `${arms}=${run.labels[arms]}`;
    if (!versions.has(version)) versions.set(version, new Map());
    if (!versions.get(version).has(arm)) versions.get(version).set(arm, []);
    versions.get(version).get(arm).push(run);
  }
  const groups = [...versions].flatMap(([version, byArm]) => [...byArm]
    .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
    .map(([arm, members]) => [`${version} ${arm}`, members]));
  const values = measured.map((run) => run.metrics[metric]).sort((a, b) => a - b);
  const { place, ticks } = scale(values[0], values.at(-1));
  const lanes = groups.slice(0, mostLanes).map(([name, members]) => {
    const samples = new Map();
    for (const run of members.filter((one) => one.reliable)) {
      if (!samples.has(run.sample)) samples.set(run.sample, []);
      samples.get(run.sample).push(run.metrics[metric]);
    }
    const means = [...samples.values()].map((same) => sum(same) / same.length);
    const points = members.slice(0, mostPoints).map((run) => point(run, metric, place, measured.length <= 60));
    const summary = [means.length ? `mean ${number(sum(means) / means.length)} of ${number(means.length)} reliable` : "none reliable"];
    if (members.length > mostPoints) summary.push(`; the newest ${mostPoints} of ${number(members.length)} are drawn`);
    return lane(name, make("div", "strip", ...points), summary);
  });
  byId("points").replaceChildren(...lanes, lane("", axis(ticks)),
    note("● is a reliable run. ○ is one that shares answers with another; such runs count once between them. " +
      "Runs that are not reliable are below the line, and count in no mean. " +
      `It shows ${number(measured.length)} runs, of those that the list below matches.`),
    ...leftOut(lanes.length, groups.length, "older versions and arms"),
    ...leftOut(data.metrics.length, data.all_metrics, "rarer metrics; see runlock runs --json"));
}
