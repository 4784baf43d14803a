// The bar above the timeline: what is selected, and what can be done to it.

import { fill, h, icon, iconButton, swatch } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { clock, length, parseTimes, percent, span } from "../lib/format.js";
import { correct, moveBoundary } from "./corrections.js";
import { showClip } from "./exports.js";

/** Shows `idle` while nothing is selected. */
export function selectionBar(review, idle) {
  const bar = h(".selection", { ariaLive: "polite" });
  const left = h("span.left");
  let shown;
  review.watch("selection", () => {
    const { task, lane, episode, unsure } = review.selection ?? {};
    if (unsure) left.textContent = `${review.round.left.toLocaleString("en")} left`;
    const version = JSON.stringify([task?.task, lane?.label, episode, unsure, review.round.isAtHandover]);
    if (version === shown) return; // A running analysis must not wipe what is being typed.
    shown = version;
    review.round.typed = null;
    if (!episode) return fill(bar, idle);
    const close = iconButton("close", "Clear the selection", () => review.select());
    fill(bar, unsure ? candidate(review, left) : finding(review), close);
  });
  return bar;
}

function finding(review) {
  const { task, lane, episode } = review.selection;
  const [start, end, score] = episode;
  const reject = attempt(() => correct(review, { kind: "rejection", task: task.task, label: lane.label, start, end }));
  return [
    h("p.chosen", swatch(lane.colour), h("b", lane.name)),
    task.exclusive ? boundaries(review, review.selection) : h("span", span(start, end)),
    h("span.note", length(end - start), score != null && ` · peak score ${percent(score)}`),
    review.case.width && h("button.quiet", { onclick: () => showClip(review, start, end) }, icon("clip"), "Clip"),
    h("button.quiet", { onclick: reject, title: "Mark this finding as wrong" }, icon("unavailable"), "Reject"),
  ];
}

function candidate(review, left) {
  const { round } = review;
  const { lane, episode } = review.selection;
  const [start, end, score] = episode;
  const fields = timeFields(episode, () => (round.typed = fields.map((field) => field.value)));
  // The keys work again once the field is left.
  const onkeydown = (event) => ["Enter", "Escape"].includes(event.key) && event.target.blur();
  const action = (text, key, title, task) =>
    h("button", { onclick: attempt(task), title, ariaKeyShortcuts: key }, text, h("kbd", { ariaHidden: "true" }, key));
  return [
    h("p.chosen", swatch(lane.colour, true), h("b", `${lane.name}?`)),
    h(".boundaries", { onkeydown }, fields[0], "to", fields[1]),
    // Only a label without calibration can be unsure at a score of 1, which then says nothing.
    h("span.note", `Unsure for ${length(end - start)}`, score != null && score < 1 && ` · score ${percent(score)}`),
    h(
      ".rulings",
      round.isAtHandover &&
        action("Boundary here", "h", "The phase changes at the playhead", () => round.setBoundary()),
      action("Confirm", "y", "It is there throughout", () => round.rule("confirmation")),
      action("Reject", "n", "It is not there at all", () => round.rule("rejection")),
    ),
    h(
      ".stepper",
      iconButton("back", "Previous unsure place", () => round.step(-1)),
      left,
      iconButton("chevron", "Next unsure place", () => round.step(1)),
    ),
  ];
}

const timeFields = (episode, oninput) =>
  ["Start", "End"].map((ariaLabel, side) => h("input.time", { value: clock(episode[side]), ariaLabel, oninput }));

function boundaries(review, { task, lane, episode }) {
  const save = h("button.primary", { hidden: true }, "Save");
  const fields = timeFields(episode, () => (save.hidden = false));
  const onsubmit = attempt(async () => {
    const times = parseTimes(
      fields.map((field) => field.value),
      episode,
    );
    // The side that widens the episode goes first, so that it never passes the other.
    for (const side of times[1] > episode[1] ? [1, 0] : [0, 1]) {
      if (times[side] !== episode[side]) await moveBoundary(review, task, episode[side], times[side]);
    }
    review.select(task.task, lane.label, times[0]);
  });
  return h("form.boundaries", { onsubmit }, fields[0], "to", fields[1], save);
}
