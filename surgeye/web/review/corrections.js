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
  return correction;
}

/** A correction of a selected episode. `change` has its kind, and whatever differs from the whole episode. */
export const edit = (review, { task, lane, episode: [start, end] }, change) =>
  correct(review, { task: task.task, label: lane.label, start, end, ...change });

/** Both ends move in one correction, or neither does. */
export async function resize(review, selection, to) {
  const { task, lane, episode } = selection;
  for (const side of [0, 1]) if (task.exclusive && to[side] !== episode[side]) checkBoundary(task, episode[side]);
  await edit(review, selection, { kind: "resize", to });
  review.select(task.task, lane.label, (to[0] + to[1]) / 2);
}

/** Says so when the corrections change under the reviewer's eyes. */
export function announceOthers(review) {
  let known = review.corrections;
  review.watch("evidence", () => {
    const lacking = (some, others) => some.find(({ id }) => !others.some((other) => other.id === id));
    const [made, undone] = [lacking(review.corrections, known), lacking(known, review.corrections)];
    known = review.corrections;
    if (review.isSaving || !(made ?? undone)) return;
    toast(`${made ? "Corrected" : "Undone"} elsewhere: ${(made ?? undone).description}`);
  });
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

/** A move settles the whole stretch, which would rule out a phase that the reviewer has said nothing about. */
function checkBoundary(task, at) {
  const [other] = boundaryAt(task, at)?.others ?? [];
  if (other) throw new Error(`${other.name} may lie in between. Confirm or reject it first.`);
}

export async function moveBoundary(review, task, at, to, back) {
  checkBoundary(task, at);
  await correct(review, { kind: "boundary", task: task.task, at, to }, back);
}

export function showCorrections(review) {
  const list = h("div");
  const row = (correction) =>
    h(
      "li",
      h(
        ".about",
        h("span", correction.description),
        h("p", date(correction.created_at), !correction.claims.length && " · Replaced by a later correction"),
      ),
      h("button", { onclick: attempt(() => undo(review, correction)) }, "Undo"),
    );
  const none = emptyState(
    "edit",
    "No corrections",
    "Click an episode on the timeline to edit it, add one that was missed, or settle what is unsure. Later answers use the correction and say so.",
  );
  const render = () => fill(list, review.corrections.length ? h("ul.options", review.corrections.map(row)) : none);
  review.addEventListener("evidence", render);
  dialog("Corrections", render()).addEventListener("close", () => review.removeEventListener("evidence", render));
}
