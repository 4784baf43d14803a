// Making corrections, and undoing them.

import { api } from "../lib/api.js";
import { emptyState, fill, h } from "../lib/dom.js";
import { attempt, dialog, toast } from "../lib/feedback.js";
import { date } from "../lib/format.js";
import { boundaryAt } from "./places.js";

/** `back` shows again what was corrected, once that is undone. */
export async function correct(review, json, back = () => {}) {
  const correction = await review.save(() => api(review.path("/corrections"), { json }));
  review.undoable.set(correction.id, back);
  const onclick = attempt(() => undo(review, correction).then(back));
  toast(correction.description, { action: h("button.link", { onclick }, "Undo") });
}

async function undo(review, correction) {
  await review.save(() => api(review.path(`/corrections/${correction.id}`), { method: "DELETE" }));
  review.undoable.delete(correction.id);
}

/** Only what was corrected since the page opened, so that a stray key never removes a colleague's work. */
export async function undoLast(review) {
  const correction = review.corrections.find(({ id }) => review.undoable.has(id));
  if (!correction || review.isSaving) return;
  await undo(review, correction).then(review.undoable.get(correction.id));
  toast(`Undone: ${correction.description}`);
}

export async function moveBoundary(review, task, at, to, back) {
  // The move settles the whole stretch, which would rule out a phase that the reviewer has said nothing about.
  const [other] = boundaryAt(task, at)?.others ?? [];
  if (other) throw new Error(`${other.name} may lie in between. Confirm or reject it first.`);
  await correct(review, { kind: "boundary", task: task.task, at, to }, back);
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
    "Drag a phase boundary on the timeline, reject a finding, or settle what is unsure. Later answers use the correction and say so.",
  );
  const render = () => fill(list, review.corrections.length ? h("ul.options", review.corrections.map(row)) : none);
  dialog("Corrections", render());
}
