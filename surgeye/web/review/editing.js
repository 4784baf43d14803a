// The dialogs that add, relabel, split and merge episodes, and mark a span as reviewed.

import { h, swatch } from "../lib/dom.js";
import { attempt, dialog } from "../lib/feedback.js";
import { clamp, clock, counted, parseTime, span } from "../lib/format.js";
import { overlapping } from "../lib/spans.js";
import { correct, edit } from "./corrections.js";
import { choice, labelPicker, spanFields } from "./fields.js";

/** How long an added episode is offered as. */
const USUAL_SECONDS = 5;

function form(title, verb, save, ...content) {
  const onsubmit = attempt(async () => (await save(), box.close()));
  const cancel = h("button", { type: "button", onclick: () => box.close() }, "Cancel");
  const box = dialog(title, h("form.editing", { onsubmit }, content, h("footer", cancel, h("button.primary", verb))));
}

/** The server may have put a typed name into other words, which its claims tell. */
function selectResult(review, task, { claims }, time) {
  const own = claims.filter((claim) => claim.task === task && claim.present);
  const claim = own.find(({ start, end }) => start <= time && time < end) ?? own[0];
  if (claim) review.select(task, claim.label, (claim.start + claim.end) / 2);
}

const subject = ({ lane, episode }) =>
  h("p.subject", swatch(lane.colour), h("b", lane.name), h("span", span(episode[0], episode[1])));

export function showAdd(review) {
  const { task: own, lane, episode, blank } = review.selection ?? {};
  const start = Math.floor(clamp(review.time, 0, Math.max(0, review.duration - 1)));
  const times = spanFields(blank ? episode : [start, Math.min(start + USUAL_SECONDS, review.duration)]);
  let task = blank ? own.task : "event";
  const picker = labelPicker(review, task, { chosen: blank ? lane?.label : undefined });
  const kinds = review.labels.map((each) => [each.task, each.title]);
  const save = async () => {
    const [start, end] = times.value;
    const correction = await correct(review, { kind: "addition", task, label: picker.value, start, end });
    selectResult(review, task, correction, start);
  };
  form(
    "Add an episode",
    "Add",
    save,
    choice("Kind", kinds, task, (other) => picker.setTask((task = other))),
    picker.element,
    times.element,
    h("p.note", "This says only that it is there then. To say that it is nowhere else, mark a span as reviewed."),
  );
}

export function showRelabel(review) {
  const { selection } = review;
  const { task, lane, episode } = selection;
  const picker = labelPicker(review, task.task, { without: lane.label });
  const times = spanFields(episode.slice(0, 2));
  const save = async () => {
    const [start, end] = times.value;
    selectResult(review, task.task, await edit(review, selection, { kind: "relabel", start, end, to: picker.value }));
  };
  form("Relabel", "Relabel", save, subject(selection), picker.element, times.element);
}

/** Two episodes of one label that touch are one, so a split needs another label or a gap. */
export function showSplit(review) {
  const { selection } = review;
  const { task, lane, episode } = selection;
  const [first, last] = episode;
  const isInside = (time) => first < time && time < last;
  const at = [Math.round(review.time), Math.round((first + last) / 2), (first + last) / 2].find(isInside);
  const field = h("input.time", { value: clock(at) });
  const picker = labelPicker(review, task.task, { without: lane.label });
  const gap = spanFields([at, Math.min(at + 1, last)], ["Gone from", "Back at"]);
  const other = h(".relabelling", h("label.field", "From", field, "on, it is:"), picker.element);
  const setWay = (way) => ([gap.element.hidden, other.hidden] = [way !== "gap", way === "gap"]);
  setWay(task.exclusive ? "label" : "gap");
  const save = async () => {
    const [start, end] = other.hidden ? gap.value : [parseTime(field.value, at), last];
    if (!isInside(start) || (other.hidden && !isInside(end)))
      throw new Error(`Give a time between ${clock(first)} and ${clock(last)}.`);
    await edit(
      review,
      selection,
      other.hidden ? { kind: "rejection", start, end } : { kind: "relabel", start, to: picker.value },
    );
    review.select(task.task, lane.label, first);
  };
  const ways = Object.entries({ gap: "Two episodes with a gap", label: "Two labels" });
  form(
    "Split",
    "Split",
    save,
    subject(selection),
    !task.exclusive && choice("Into", ways, "gap", setWay),
    gap.element,
    other,
  );
}

export function showMerge(review) {
  const { selection } = review;
  const { task, lane, episode } = selection;
  const all = (task.exclusive ? task.lanes : [lane])
    .flatMap((each) => each.episodes.map((run) => ({ lane: each, episode: run })))
    .sort((a, b) => a.episode[0] - b.episode[0]);
  const index = all.findIndex((each) => each.episode[0] === episode[0]);
  const option = (text, other) => {
    const [start, end] = [Math.min(episode[0], other.episode[0]), Math.max(episode[1], other.episode[1])];
    const onclick = attempt(async () => (await edit(review, selection, { kind: "merge", start, end }), box.close()));
    const result = `It becomes ${lane.name.toLowerCase()} from ${clock(start)} to ${clock(end)}.`;
    return h("li", h(".about", subject(other), h("p", result)), h("button", { onclick }, text));
  };
  const [before, after] = [all[index - 1], all[index + 1]];
  const box = dialog(
    `Merge ${lane.name.toLowerCase()}`,
    before || after
      ? h("ul.options", before && option("Merge with previous", before), after && option("Merge with next", after))
      : h("p", "There is no other episode to merge it with."),
  );
}

export function showReviewed(review) {
  const { task, lane, episode, blank } = review.selection ?? {};
  const scopes = [
    ...(lane && !task.exclusive ? [{ name: `${lane.name} only`, tasks: [task], lane }] : []),
    ...review.tasks.map((each) => ({ name: each.title, tasks: [each] })),
    { name: "Everything", tasks: review.tasks, isAll: true },
  ];
  const isUsual = ({ tasks }) => (blank ? tasks[0]?.task === task.task : !tasks[0]?.exclusive);
  let scope = scopes.find(isUsual) ?? scopes[0];
  const shown = [Math.floor(review.view.start), Math.min(Math.ceil(review.view.end), review.duration)];
  const times = spanFields(blank ? episode : shown, undefined, warn);
  const warning = h("b");

  function warn() {
    try {
      const lanes = scope.lane ? [scope.lane] : scope.tasks.flatMap((each) => (each.exclusive ? [] : each.lanes));
      const count = lanes.flatMap((each) => overlapping(each.unsure, ...times.value)).length;
      warning.textContent = count ? ` That rejects ${counted(count, "unsure place")}.` : "";
    } catch {
      warning.textContent = ""; // A time is half typed.
    }
  }

  const save = async () => {
    const [start, end] = times.value;
    const what = scope.isAll ? {} : { task: scope.tasks[0].task, label: scope.lane?.label };
    await correct(review, { kind: "review", ...what, start, end });
    review.select();
  };
  const options = scopes.map(({ name }, index) => [String(index), name]);
  warn();
  form(
    "Mark as reviewed",
    "Mark as reviewed",
    save,
    choice("What", options, String(scopes.indexOf(scope)), (index) => ((scope = scopes[index]), warn())),
    times.element,
    h(
      "p.caution",
      "You say that the episodes shown in this span are right, and that none is missing. ",
      "Answers then count the rest as absent.",
      warning,
    ),
  );
}
