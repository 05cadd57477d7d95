// The history of versions, and the text of each change.

const versionHeads = ["Version", "Lock", "Since", "By", "Runs", "Changed"];

function patchOf(text) {
  const kindOf = (line) => (/^(--- |\+\+\+ |@@)/.test(line) ? "note"
    : line.startsWith("+") ? "valid" : line.startsWith("-") ? "invalid" : "");
  return make("pre", "", ...text.trimEnd().split("\n").map((line) => make("span", kindOf(line), `${line}\n`)));
}

function storyOfVersion(version) {
  const shown = (value) => (value ?? "").replace(/^sha256:([0-9a-f]{12})[0-9a-f]{52}/, "$1");
  const changes = version.changes.map((c) => [c.change, c.group, c.name, shown(c.before), shown(c.after)]);
  return [
    note(`Its lock is ${version.digest}, and it was first seen on ${version.host}.`),
    changes.length ? table(["Change", "Kind", "Name", "Before", "After"], changes) : note("It is the first of its instrument."),
    ...leftOut(changes.length, version.all_changes, "more changes; see runlock diff"),
    ...(version.patch ? [patchOf(version.patch)] : []),
    ...(version.lacking.length ? [note(`There is no text here for ${version.lacking.join(", ")}. ` +
      'It is too long, or was not kept: see store = ["files"] in runlock.toml.')] : []),
  ];
}

function drawVersions() {
  if (!data.versions.length) return byId("versions").append(note("Nothing has been frozen yet."));
  const rows = data.versions.map((version) => {
    const names = version.changes.filter((change) => change.group !== "lock")
      .map(({ group, name }) => (["reuse", "dimension", "observe"].includes(group) ? `${group} ${name}` : name));
    const changed = [version.previous ? names.slice(0, 3).join(", ") + (names.length > 3 ? " and more" : "") : "the first",
      version.provisional ? "provisional" : "",
      version.keep_version === null ? "" : `kept its version: ${version.keep_version}`];
    return openable(versionHeads, nameOf(version),
      [brief(version.digest), moment(version.time), version.user ?? "", number(version.runs), changed.filter(Boolean).join("; ")],
      "lock", version.digest, () => storyOfVersion(version));
  });
  byId("versions").append(table(versionHeads, rows),
    ...(data.has_older_versions ? [note("Left out: older versions; see runlock versions.")] : []));
}
