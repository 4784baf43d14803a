// The bar above the timeline: its legend, and the tools that need no selection.

import { fill, h } from "../lib/dom.js";
import { GAPS } from "../lib/spans.js";
import { showAdd, showReviewed } from "./editing.js";
import { writeNote } from "./notes.js";
import { placeCount } from "./places.js";
import { tool } from "./selection.js";

export const toolbar = (review) =>
  h(
    ".toolbar",
    legend(review),
    h(
      ".tools",
      tool("plus", "Add episode", "Add something that was missed", () => showAdd(review)),
      tool("note", "Add note", "Write a note at the playhead", () => writeNote(review)),
      tool("check", "Mark reviewed", "Say that nothing is missing in a span", () => showReviewed(review)),
      roundButton(review),
    ),
  );

function roundButton(review) {
  const title = "Step through what is unsure, starting with what matters most";
  const onclick = () => review.round.step(1);
  const key = h("kbd", { ariaHidden: "true" }, "u");
  const button = h("button.round", { title, ariaKeyShortcuts: "u", onclick }, "Review unsure", key);
  review.watch("evidence", () => (button.hidden = !review.tasks.some((task) => placeCount(task))));
  return button;
}

/** It explains only what this case shows. */
function legend(review) {
  const list = h("ul.legend");
  review.watch("evidence", () => {
    const lanes = review.tasks.flatMap((task) => task.lanes);
    const any = (owners, kind) => owners.some((each) => each[kind].length);
    const entry = (kind, text) => h("li", h(`i.swatch.${kind}`), text);
    const hasGap = (gap) => any(review.tasks, gap) || (gap === "unanalysed" && any(lanes, "unknown"));
    fill(
      list,
      any(lanes, "unsure") && entry("unsure", "Unsure"),
      entry("absent", "Nothing there"),
      Object.entries(GAPS).map(([gap, text]) => hasGap(gap) && entry(`gap-${gap}`, text)),
      any(lanes, "corrected") && entry("corrected", "Corrected"),
      any(lanes, "reviewed") && entry("reviewed", "Reviewed"),
    );
  });
  return list;
}
