// The bar under the timeline: what is selected, and what can be done to it.

import { fill, h, icon, iconButton, swatch } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { clock, length, parseTimes, percent, span } from "../lib/format.js";
import { overlapping } from "../lib/spans.js";
import { edit, resize } from "./corrections.js";
import { showAdd, showMerge, showRelabel, showReviewed, showSplit } from "./editing.js";
import { showClip } from "./exports.js";

export const tool = (symbol, text, title, onclick) => h("button.quiet", { title, onclick }, icon(symbol), text);

/** Hidden while nothing is selected. */
export function selectionBar(review) {
  const bar = h(".selection", { ariaLive: "polite" });
  const left = h("span.left");
  let shown;
  review.watch("selection", () => {
    const { task, lane, episode, unsure, blank } = review.selection ?? {};
    if (unsure) left.textContent = `${review.round.left.toLocaleString("en")} left`;
    const version = JSON.stringify([task?.task, lane?.label, episode, unsure, blank, review.round.isAtHandover]);
    if (version === shown) return; // A running analysis must not wipe what is being typed.
    shown = version;
    review.round.typed = null;
    bar.hidden = !episode;
    const close = iconButton("close", "Clear the selection", () => review.select());
    fill(bar, episode && [blank ? stretch(review) : unsure ? candidate(review, left) : finding(review), close]);
  });
  return bar;
}

function finding(review) {
  const { lane, episode } = review.selection;
  const [start, end, score] = episode;
  const reject = attempt(() => edit(review, review.selection, { kind: "rejection" }));
  return [
    h("p.chosen", swatch(lane.colour), h("b", lane.name)),
    ends(review),
    h("span.note", length(end - start), score != null && ` · peak score ${percent(score)}`),
    h(
      ".tools",
      tool("edit", "Relabel", "It is something else", () => showRelabel(review)),
      tool("split", "Split", "Cut it in two at the playhead", () => showSplit(review)),
      tool("merge", "Merge", "Join it with the one before or after", () => showMerge(review)),
      tool("unavailable", "Reject", "It is not there at all", reject),
      review.case.width && tool("clip", "Clip", "Cut a clip of it", () => showClip(review, start, end)),
    ),
  ];
}

/** A span that was drawn on a row, or a hole between phases. */
function stretch(review) {
  const { task, lane, episode } = review.selection;
  const [start, end] = episode;
  const isHole = task.exclusive && !task.lanes.some((each) => overlapping(each.episodes, start, end).length);
  return [
    h("p.chosen", h("i.swatch.absent"), h("b", isHole ? `No ${task.task}` : (lane?.name ?? task.title))),
    h("span", span(start, end)),
    h("span.note", length(end - start)),
    h(
      ".tools",
      tool("plus", task.exclusive ? `Choose a ${task.task}` : "Add here", "Say what is there", () => showAdd(review)),
      !isHole && tool("check", "Mark this reviewed", "Say that nothing is missing here", () => showReviewed(review)),
    ),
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
      tool("edit", "Relabel", "It is something else", () => showRelabel(review)),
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

function ends(review) {
  const save = h("button.primary", { hidden: true }, "Save");
  const fields = timeFields(review.selection.episode, () => (save.hidden = false));
  const onsubmit = attempt(() => {
    const { selection } = review;
    const texts = fields.map((field) => field.value);
    return resize(review, selection, parseTimes(texts, selection.episode));
  });
  return h("form.boundaries", { onsubmit }, fields[0], "to", fields[1], save);
}
