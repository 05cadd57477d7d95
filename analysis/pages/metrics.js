// One metric across versions and arms.
const lanesAtOnce = 8;
let lanesShown = lanesAtOnce;
const versionOf = new Map(data.versions.map((version) => [version.digest, version]));

// A lane's address stays the same when the report is made again.
const placeOfLane = (id) => {
  const named = id ? data.lanes.findIndex((one) => one.run?.startsWith(id)) : -1;
  return named >= 0 ? named : data.lanes.findIndex((one) => one.run);
};

function titleOfLane(one) {
  const version = versionOf.get(one.lock);
  const hasOtherModels = data.lanes.some((other) => other.run && `${other.models}` !== `${one.models}`);
  const added = version.patch.split("\n").find((line) => /^\+(?!\+\+ )\s*\S/.test(line));
  const facts = [nameOf(version), moment(version.time).slice(0, 16), one.commit, hasOtherModels && one.models?.join(", "),
    one.run && counted(one.samples, "independent run")];
  return [make("strong", "", [headlineOf(version), one.arm].filter(Boolean).join(" ")),
    added ? make("small", "added", added.slice(0, 200)) : "", make("small", "note", facts.filter(Boolean).join(" · "))];
}

function marksOf(figures, gates, place) {
  const at = (className, value, ...children) => {
    const mark = make("span", className, ...children);
    mark.style.left = percent(place(value));
    return mark;
  };
  if (typeof figures?.mean !== "number") return [];
  const marks = gates.filter((gate) => gate[3] !== null).map((gate) => at("limit", gate[3]));
  if ("low" in figures) {
    marks.push(at("interval", figures.low));
    marks.at(-1).style.width = percent(place(figures.high) - place(figures.low));
  }
  for (const [value, count] of figures.points.filter(([value]) => place(value) >= 0 && place(value) <= 1)) {
    if (figures.points.length === 1 && count === 1) break;
    marks.push(at("point", value, count > 1 ? `×${count}` : ""));
    marks.at(-1).title = `${counted(count, "run")} at ${number(value)}`;
  }
  return [...marks, at("mean", figures.mean)];
}

// What a reader must know before trusting the change in the one metric that is drawn.
function cautionsOn(one, figures) {
  const worse = Object.entries(one.metrics).filter(([, other]) => other !== figures && other.change?.[2] === "worse");
  return [...(one.has_other_causes ? [make("div", "", verdict("not comparable"))] : []),
    ...worse.slice(0, 3).map(([name, other]) => make("div", "", `${name} ${other.change[0]} `, verdict("worse")))];
}

function summaryOf(one, figures, gates) {
  if (!one.run) return ["none reliable"];
  const opener = link({ compare: brief(one.run), at: "comparison" }, "to-comparison", one.has_base ? "compare" : "see its items");
  if (!figures) return ["It lacks this metric. ", opener];
  return [make("div", "", make("strong", "", `mean ${figures.texts[0]}`), " ", make("span", "whole", figures.texts[1])),
  make("div", "", ...(figures.change ? [`${figures.change[0]} `, figures.change[2] ? verdict(figures.change[2]) : "", " "] : []), opener),
  ...cautionsOn(one, figures),
  ...gates.map(([, text, result]) => make("div", "", `gate: ${text.slice(text.search(/(?:drops|rises) at most|at least|at most/))} `, verdict(result)))];
}

function apartIn(one, metric) {
  const lines = one.unreliable.slice(0, 3).map((id) => {
    const run = runWithId.get(id);
    const value = own(run?.metrics ?? {}, metric);
    return make("div", "", verdict("not reliable"), " ", runLink(id), value === undefined ? "" : `, which scored ${number(value)}`, run ? `: ${run.cause}` : "");
  });
  return lines.length ? [make("div", "apart", ...lines, ...leftOut(lines.length, one.unreliable.length, "more; see the runs below"))] : [];
}

function drawMetric(metric, chosenLane) {
  if (!data.metrics.length) {
    return byId("points").replaceChildren(note("No reliable run has metrics. Have the harness write scores.json, or name its results with runlock run --metrics FILE."));
  }
  lanesShown = Math.max(lanesShown, chosenLane + 1);
  const lanes = data.lanes.slice(0, lanesShown);
  const gatesOf = (one) => one.gates.filter((gate) => gate[0] === metric);
  const values = lanes.flatMap((one) => {
    const figures = own(one.metrics, metric);
    return [figures?.mean, figures?.low, figures?.high, ...gatesOf(one).map((gate) => gate[3]), ...(figures && !figures.items ? figures.points.map((point) => point[0]) : [])];
  }).filter((value) => typeof value === "number");
  const { place, ticks } = values.length ? scale(Math.min(...values), Math.max(...values)) : scale(0, 1);
  const more = make("button", "plain", `Show ${counted(data.lanes.length - lanes.length, "older row")}`);
  more.hidden = lanes.length === data.lanes.length;
  more.addEventListener("click", () => {
    lanesShown = data.lanes.length;
    drawMetric(metric, chosenLane);
    byId("points").querySelectorAll(".measured")[lanes.length].querySelector("a")?.focus();
  });
  byId("points").replaceChildren(...lanes.map((one, i) => make("div", `measured${i === chosenLane ? " chosen" : ""}`,
    lane(make("div", "", ...titleOfLane(one)), make("div", "strip", ...marksOf(own(one.metrics, metric), gatesOf(one), place)),
      summaryOf(one, own(one.metrics, metric), gatesOf(one))), ...apartIn(one, metric))),
  lane("", axis(ticks)), more,
  note("◆ is the mean of a version's newest 200 reliable runs, of which those that share answers count once. The bar is its 95% interval, " +
    "○ is a run, and a dashed line is a gate. The filters of the runs below do not apply here."),
  ...leftOut(0, data.metrics_left_out, "more metrics; see runlock compare --json"));
}
