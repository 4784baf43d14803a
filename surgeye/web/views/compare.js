// Phases across cases, each against the median of the ticked ones.

import { api } from "../lib/api.js";
import { emptyState, fill, h, setTitle, swatch } from "../lib/dom.js";
import { clock, counted, name, percent } from "../lib/format.js";
import { ribbon } from "../lib/parts.js";
import { GAPS, total } from "../lib/spans.js";

/** The share of a recording that must be covered for it to count as a whole operation. */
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
    const figures = (entry) => [
      ...[...phases.keys()].map((label) => entry.durations[label]),
      { value: entry.case.duration },
    ];
    const rows = new Map(entries.map((entry) => [entry, figures(entry)]));
    const stated = rows
      .get(entries[0])
      .map((_, column) => [...ticked].map((entry) => rows.get(entry)[column]?.value).filter((value) => value != null));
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
          stated.map((values) => medianCell(values, ticked.size)),
        ),
        entries.map((entry) =>
          h(
            "tr",
            h("th", title(entry), coverageNote(entry)),
            rows.get(entry).map((figure, column) => cell(figure, median(stated[column]))),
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
        entries.some((entry) => entry.phases.rivals.length) && h("li", h("i.swatch.unsure"), "Unsure"),
      ),
      h("ul.strips", entries.map(strip)),
    ),
    h(
      "header.heading",
      h("h2", "Time in each phase"),
      h("p.note", "Under each time are its bounds, if any, and its difference from the median of the ticked cases."),
    ),
    h("section.panel.durations", table),
  ];
}

/** Every phase that occurs or may, in its usual order, with one colour whichever source named it. */
function commonPhases(entries) {
  const found = entries.flatMap((entry) =>
    entry.phases.lanes
      .filter((lane) => lane.episodes.length || lane.unsure.length)
      .map((lane) => ({ ...lane, place: (lane.episodes[0] ?? lane.unsure[0])[0] / entry.case.duration })),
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

const covered = ({ case: item, phases }) => 1 - total(Object.keys(GAPS).flatMap((gap) => phases[gap])) / item.duration;

const coverageNote = (entry) => covered(entry) < 0.99 && h("small.note", `${percent(covered(entry))} covered`);

const isWhole = (entry) =>
  covered(entry) >= WHOLE && entry.phases.lanes.filter((lane) => lane.episodes.length).length > 1;

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted.length ? (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2 : null;
}

const rounded = (seconds) => clock(Math.round(seconds));

function medianCell(values, cases) {
  if (!values.length) return h("td.note", { title: "No ticked case has a figure for this." }, "n/a");
  const title = "The other ticked cases have no figure for this.";
  return h("td", rounded(median(values)), values.length < cases && h("small", { title }, `of ${values.length}`));
}

/** A figure without a value has bounds that are too wide to state it, so it is not compared either. */
function cell({ value, bounds } = {}, usual) {
  const [low, high] = bounds ?? [value, value];
  if (low == null) return h("td.note", { title: "There is no evidence to measure this by." }, "n/a");
  const range = rounded(low) !== rounded(high) && h("small.bounds", `${rounded(low)}–${rounded(high)}`);
  if (value == null) return h("td.unsure", { title: "The evidence leaves this too open to state." }, "unsure", range);
  const difference = usual == null ? 0 : Math.round(value - usual);
  const tone = low > 1.5 * usual ? "longer" : high < usual / 2 ? "shorter" : "usual";
  const delta = difference ? `${difference > 0 ? "+" : "−"}${clock(Math.abs(difference))}` : "±0";
  return h("td", rounded(value), range, usual != null && h(`small.${tone}`, delta));
}
