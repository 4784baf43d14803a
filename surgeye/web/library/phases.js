// The phases of many cases, as strips and as a table of their lengths.

import { api } from "../lib/api.js";
import { fill, h, swatch } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { ribbon } from "../lib/parts.js";
import { caseLink } from "./address.js";
import { caseTitle, grid } from "./grid.js";
import { fetched, selection, tick } from "./selection.js";

/** The phases of these cases, by id. The page is complete without them. */
export async function phasesOf(ids, signal) {
  const address = `/v1/cohort?${new URLSearchParams(ids.map((id) => ["case", id]))}`;
  const found = ids.length ? await api(address, { signal }).catch(() => []) : [];
  return new Map(found.map((entry) => [entry.case.id, entry.phases]));
}

export const phasesTab = (context) =>
  fetched(
    context,
    (query) => `/v1/cohort/table?${selection(query, [["sample", "true"]])}`,
    (cohort) =>
      cohort.rows.length > 0 ? comparison(context, cohort) : h("p.note.apart", "No case meets these conditions."),
  );

function comparison({ query, signal }, cohort) {
  const phases = new Map(cohort.columns.filter((column) => column.phase).map((column) => [column.phase, column]));
  const [strips, unsure] = [h("ul.strips"), h("li", { hidden: true }, h("i.swatch.unsure"), "Unsure")];
  const table = grid(query, cohort, { shown });

  async function shown(rows) {
    const longest = Math.max(...rows.map((row) => row.duration));
    const places = rows.map(() => h("div"));
    const recount = () => table.recount();
    const strip = (row, index) =>
      h("li", tick(query, row, recount), caseTitle(row), places[index], h("time", clock(row.duration)));
    fill(strips, rows.map(strip));
    const found = await phasesOf(
      rows.map((row) => row.case_id),
      signal,
    );
    unsure.hidden = ![...found.values()].some((own) => own.rivals.length);
    rows.forEach(({ case_id: id }, index) => {
      const options = {
        colourOf: (lane) => phases.get(lane.label)?.colour ?? lane.colour,
        href: (time) => caseLink(id, time),
      };
      fill(places[index], found.has(id) ? ribbon(found.get(id), longest, options) : h("span.note", "No phases yet"));
    });
  }

  const legend = [...phases.values()].map((phase) => h("li", swatch(phase.colour), phase.title));
  return [
    h("section.panel", phases.size > 0 && h("ul.legend", legend, unsure), strips),
    h(
      "header.heading",
      h("h2", "Time in each phase"),
      h("p.note", "Under each time are its bounds, if any, and its difference from the median of the ticked cases."),
    ),
    table.element,
  ];
}
