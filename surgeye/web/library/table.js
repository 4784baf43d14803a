// The cohort table: each case's details, and any measures as columns.

import { fill, h, iconButton } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { downloads, measurePicker, reelLink } from "./controls.js";
import { grid } from "./grid.js";
import { fetched, selection, tick } from "./selection.js";

const parameters = (query) =>
  selection(query, [["sample", "true"], ...query.getAll("measure").map((each) => ["measure", each])]);

export const tableTab = (context) =>
  fetched(
    context,
    (query) => `/v1/cohort/table?${parameters(query)}`,
    (cohort, update) => table(context.query, cohort, update),
  );

function table(query, cohort, update) {
  const measures = cohort.columns.map((column) => column.query);
  const offered = cohort.offered.filter((each) => !measures.includes(each.query));
  const reel = h("span");
  const showReel = () => fill(reel, reelLink(cohort.rows.filter((row) => row.counted).map((row) => row.case_id)));
  const without = (column) => attempt(() => update({ measure: measures.filter((each) => each !== column.query) }));
  const { element, recount } = grid(query, cohort, {
    details: cohort.details,
    lead: (row) => tick(query, row, () => (recount(), showReel())),
    beside: (column) => measures.length > 1 && iconButton("close", `Remove ${column.title}`, without(column)),
  });
  showReel();
  return [
    h(
      ".choosers",
      measurePicker("Add a measure", offered, "", (text) => update({ measure: [...measures, text] })),
      h(
        ".end",
        reel,
        downloads((format) => `/v1/cohort/table.${format}?${parameters(query)}`),
      ),
    ),
    cohort.rows.length ? element : h("p.note.apart", "No case meets these conditions."),
  ];
}
