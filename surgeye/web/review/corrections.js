// Correcting the selected episode, and undoing corrections.

import { api } from "../lib/api.js";
import { emptyState, fill, h, icon, iconButton, swatch } from "../lib/dom.js";
import { attempt, dialog, toast } from "../lib/feedback.js";
import { clock, date, length, parseClock, percent, span } from "../lib/format.js";
import { showClip } from "./exports.js";

async function correct(review, json) {
  const correction = await api(review.path("/corrections"), { json });
  await review.refresh();
  toast(correction.description, {
    action: h("button.link", { onclick: attempt(() => undo(review, correction)) }, "Undo"),
  });
}

async function undo(review, correction) {
  await api(review.path(`/corrections/${correction.id}`), { method: "DELETE" });
  await review.refresh();
}

export const moveBoundary = (review, task, at, to) => correct(review, { kind: "boundary", task, at, to });

/** Shows the selected episode with what can be done to it, and otherwise `idle`. */
export function selectionBar(review, idle) {
  const bar = h(".selection", { ariaLive: "polite" });
  let shown;
  review.watch("selection", () => {
    const { task, lane, episode } = review.selection ?? {};
    const version = JSON.stringify([task?.task, lane?.label, episode]);
    if (version === shown) return; // A running analysis must not wipe what is being typed.
    shown = version;
    if (!episode) return fill(bar, idle);
    const [start, end, score] = episode;
    const reject = attempt(() =>
      correct(review, { kind: "rejection", task: task.task, label: lane.label, start, end }),
    );
    fill(
      bar,
      h("p.chosen", swatch(lane.colour), h("b", lane.name)),
      task.exclusive ? boundaries(review, review.selection) : h("span", span(start, end)),
      h(
        "span.note",
        length(end - start),
        score != null && ` · peak score ${percent(score)}`,
        !lane.validated && " · not validated",
      ),
      review.case.width && h("button.quiet", { onclick: () => showClip(review, start, end) }, icon("clip"), "Clip"),
      h("button.quiet", { onclick: reject, title: "Mark this finding as wrong" }, icon("unavailable"), "Reject"),
      iconButton("close", "Clear the selection", () => review.select()),
    );
  });
  return bar;
}

function boundaries(review, { task, lane, episode }) {
  const save = h("button.primary", { hidden: true }, "Save");
  const fields = ["Start", "End"].map((label, side) =>
    h("input.time", { value: clock(episode[side]), ariaLabel: label, oninput: () => (save.hidden = false) }),
  );
  const onsubmit = attempt(async () => {
    const times = fields.map((field, side) =>
      field.value === clock(episode[side]) ? episode[side] : parseClock(field.value),
    );
    if (!(times[0] < times[1])) throw new Error("Give times such as 12:30, with the start before the end.");
    // The side that widens the episode goes first, so that it never passes the other.
    for (const side of times[1] > episode[1] ? [1, 0] : [0, 1]) {
      if (times[side] !== episode[side]) await moveBoundary(review, task.task, episode[side], times[side]);
    }
    review.select(task.task, lane.label, times[0]);
  });
  return h("form.boundaries", { onsubmit }, fields[0], "to", fields[1], save);
}

export function showCorrections(review) {
  const list = h("div");
  const row = (correction) =>
    h(
      "li",
      h(".about", h("span", correction.description), h("p", date(correction.created_at))),
      h("button", { onclick: attempt(() => undo(review, correction).then(render)) }, "Undo"),
    );
  const none = emptyState(
    "edit",
    "No corrections",
    "Drag a phase boundary on the timeline, or click a finding and reject it. Later answers use the correction and say so.",
  );
  const render = () => fill(list, review.corrections.length ? h("ul.options", review.corrections.map(row)) : none);
  dialog("Corrections", render());
}
