// Phases across cases, each against the median of the ticked ones.

import { api } from "../lib/api.js";
import { emptyState, fill, h, setTitle, swatch } from "../lib/dom.js";
import { clock, counted, name, percent } from "../lib/format.js";
import { ribbon } from "../lib/parts.js";
import { GAPS, total } from "../lib/spans.js";

/** As for an answer, a total needs most of the recording to be covered. */
const MOSTLY = 0.5;
const WHOLE = 0.9;

export async function compareView({ query, signal }) {
  const groups = Map.groupBy(await api("/v1/cohort", { signal }), (entry) => entry.procedure ?? "unnamed_procedure");
  const procedure = groups.has(query.get("procedure")) ? query.get("procedure") : [...groups.keys()][0];
  const link = (each) =>
    h(
      "a",
      { href: `/compare?${new URLSearchParams({ procedure: each })}`, ariaCurrent: each === procedure ? "true" : null },
      name(each),
    );
  setTitle("Compare");
  return h(
    ".page",
    h(
      "header.heading",
      h("h1", "Compare"),
      groups.size > 0 && h("nav.segments", { ariaLabel: "Procedure" }, [...groups.keys()].map(link)),
    ),
    groups.size
      ? comparison(groups.get(procedure))
      : emptyState(
          "compare",
          "Nothing to compare yet",
          "Cases appear here once their phases have been found.",
          h("a.button", { href: "/" }, "Add a case"),
        ),
  );
}

function comparison(entries) {
  const phases = commonPhases(entries);
  const longest = Math.max(...entries.map((entry) => entry.case.duration));
  // The sample is nobody's own operation, and a clip or a half-analysed case would pull every median down.
  const whole = entries.filter((entry) => entry.case.id !== "sample" && isWhole(entry));
  const ticked = new Set(whole.length ? whole : entries);
  const table = h("table");
  const address = (entry) => `/cases/${encodeURIComponent(entry.case.id)}`;
  const title = (entry) => h("a.title", { href: address(entry), title: entry.case.name }, entry.case.name);

  function render() {
    const durations = (entry) => [...[...phases.keys()].map((label) => duration(entry, label)), entry.case.duration];
    const rows = new Map(entries.map((entry) => [entry, durations(entry)]));
    const medians = rows
      .get(entries[0])
      .map((_, column) => median([...ticked].map((entry) => rows.get(entry)[column])));
    fill(
      table,
      h(
        "thead",
        h(
          "tr",
          h("th"),
          [...phases.values()].map((phase) => h("th", { style: { "--phase": phase.colour } }, phase.name)),
          h("th", "Whole recording"),
        ),
      ),
      h(
        "tbody",
        h(
          "tr.median",
          h("th", `Median of ${counted(ticked.size, "case")}`),
          medians.map((value) => cell(value)),
        ),
        entries.map((entry) =>
          h(
            "tr",
            h("th", title(entry), coverageNote(entry)),
            rows.get(entry).map((value, column) => cell(value, medians[column])),
          ),
        ),
      ),
    );
  }

  function strip(entry) {
    const onchange = () => (ticked.delete(entry) || ticked.add(entry), render());
    const tick = h("input", {
      type: "checkbox",
      checked: ticked.has(entry),
      ariaLabel: `Count ${entry.case.name} in the median`,
      onchange,
    });
    const options = {
      colourOf: (lane) => phases.get(lane.label).colour,
      href: (time) => `${address(entry)}?t=${time}`,
    };
    return h("li", tick, title(entry), ribbon(entry.phases, longest, options), h("time", clock(entry.case.duration)));
  }

  render();
  return [
    h(
      "section.panel",
      h(
        "ul.legend",
        [...phases.values()].map((phase) => h("li", swatch(phase.colour), phase.name)),
      ),
      h("ul.strips", entries.map(strip)),
    ),
    h(
      "header.heading",
      h("h2", "Time in each phase"),
      h("p.note", "Small figures are the difference from the median of the ticked cases."),
    ),
    h("section.panel.durations", table),
  ];
}

/** Every phase that occurs, in its usual order, with one colour whichever source named it. */
function commonPhases(entries) {
  const found = entries.flatMap((entry) =>
    entry.phases.lanes
      .filter((lane) => lane.episodes.length)
      .map((lane) => ({ ...lane, place: lane.episodes[0][0] / entry.case.duration })),
  );
  const palette = [...new Set(entries.flatMap((entry) => entry.phases.lanes.map((lane) => lane.colour)))];
  const ordered = [...Map.groupBy(found, (lane) => lane.label).values()]
    .map((lanes) => ({ ...lanes[0], place: median(lanes.map((lane) => lane.place)) }))
    .sort((a, b) => a.place - b.place);
  const clash = new Set(ordered.map((phase) => phase.colour)).size < ordered.length;
  return new Map(
    ordered.map((phase, index) => [phase.label, clash ? { ...phase, colour: palette[index % palette.length] } : phase]),
  );
}

const covered = ({ case: item, phases }, unknown = []) =>
  1 - total([...unknown, ...Object.keys(GAPS).flatMap((gap) => phases[gap])]) / item.duration;

const coverageNote = (entry) => covered(entry) < 0.99 && h("small.note", `${percent(covered(entry))} covered`);

const isWhole = (entry) =>
  covered(entry) >= WHOLE && entry.phases.lanes.filter((lane) => lane.episodes.length).length > 1;

function duration(entry, label) {
  const lane = entry.phases.lanes.find((each) => each.label === label);
  return lane && covered(entry, lane.unknown) > MOSTLY ? total(lane.episodes) : null;
}

function median(values) {
  const known = values.filter((value) => value != null).sort((a, b) => a - b);
  return known.length ? (known[(known.length - 1) >> 1] + known[known.length >> 1]) / 2 : null;
}

function cell(value, usual) {
  if (value == null) return h("td.note", { title: "There is too little evidence to measure this." }, "n/a");
  const difference = usual == null ? 0 : Math.round(value - usual);
  const notable = Math.abs(difference) > usual / 2;
  const sign = difference > 0 ? ["longer", "+"] : ["shorter", "−"];
  const delta = h(`small.${notable ? sign[0] : "usual"}`, difference ? sign[1] + clock(Math.abs(difference)) : "±0");
  return h("td", clock(Math.round(value)), usual != null && delta);
}
