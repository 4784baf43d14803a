// The timeline's rows: one ribbon for phases, and for other tasks a group of lanes that folds.

import { h, icon, swatch } from "../lib/dom.js";
import { counted, length } from "../lib/format.js";
import { total } from "../lib/spans.js";
import { placeCount } from "./places.js";

const SHORT_LIST = 7;
/** The room for a name above its lane. */
const NAME = 18;

/**
 * `folds` says by task whether it is `closed`, `short` or `full`. A row has the lanes that it draws. A short list
 * makes room for the `selected` lane.
 */
export function layOut(tasks, folds, selected) {
  return tasks.flatMap((task) => {
    if (task.exclusive) return [{ task, lanes: task.lanes, height: 32 }];
    const fold = folds[task.task] ?? (task.task === "segmentation" ? "closed" : "short");
    const heading = { task, fold, lanes: fold === "closed" ? task.lanes : [], height: 26 };
    if (fold === "closed") return [heading];
    const all = task.lanes.toSorted(
      (a, b) => total(b.episodes) - total(a.episodes) || total(b.unsure) - total(a.unsure),
    );
    const isSelected = (lane) => task.task === selected?.task.task && lane.label === selected.lane?.label;
    const isCut = fold === "short" && all.length > SHORT_LIST + 1;
    const hidden = isCut ? all.slice(SHORT_LIST).filter((lane) => !isSelected(lane)) : [];
    const lanes = all.filter((lane) => !hidden.includes(lane));
    const more = hidden.length ? [{ task, more: hidden.length, lanes: hidden, height: 20 }] : [];
    // A task in which nothing was found still shows where it looked.
    if (!lanes.length) return [{ ...heading, bare: true }];
    return [heading, ...lanes.map((lane) => ({ task, lane, lanes: [lane], height: 18 })), ...more];
  });
}

/** The imported labels' lane above the model's, for each label. Such a row has a `side`, and cannot be edited. */
export const pairUp = (scoring) =>
  scoring.tasks.flatMap(({ labels, model, scores }) => {
    const pair = (name, height, pick) =>
      Object.entries({ Labels: labels, Model: model }).map(([side, task]) => {
        const lanes = pick(task.lanes);
        return { task, lanes, lane: task.exclusive ? undefined : lanes[0], name, side, height, bare: true };
      });
    if (model.exclusive) return pair(model.title, 28, (lanes) => lanes);
    const pairs = scores.map(({ label, name }) => pair(name, 17, (all) => all.filter((lane) => lane.label === label)));
    const gap = { task: model, lanes: [], name: "", height: 6 };
    return [{ ...gap, name: model.title, height: 26 }, ...pairs.flatMap((rows) => [...rows, gap])];
  });

/** Gives each row its `top`. On a narrow screen, names are `stacked` above their lanes, where they have room. */
export function place(rows, stacked) {
  let top = 0;
  return rows.map((row) => {
    const inset = stacked && (row.lanes.length || row.bare) ? NAME : 0;
    const height = row.height + inset;
    return { ...row, inset, height, top: (top += height) - height };
  });
}

/** `startRound` gets the task, and the lane if there is one. */
export function rowLabel({ task, lane, lanes, fold, more, name, side, height, inset }, setFold, startRound) {
  const style = { height: `${inset || height}px`, "margin-bottom": `${inset && height - inset}px` };
  if (name !== undefined) {
    const kind = task.exclusive || !side ? ".task-name" : ".lane-name";
    const title = side ? `${name}: ${side.toLowerCase()}` : name;
    return h(kind, { style, title }, h("span", side !== "Model" && name), side && h("small", side));
  }
  const tally = () => {
    const count = placeCount(task, lanes);
    const title = `Step through ${counted(count, "unsure place")} of ${(lane?.name ?? task.title).toLowerCase()}`;
    return (
      count > 0 && h("button.tally", { title, ariaLabel: title, onclick: () => startRound(task, lane) }, `${count}?`)
    );
  };
  if (lane) {
    const time = lane.episodes.length ? length(total(lane.episodes)) : "no episodes";
    const title = `${lane.name}: ${time}${lane.validated ? "" : ". The model is too unreliable to assert it."}`;
    return h(
      lane.episodes.length || lane.unsure.length ? ".lane-name" : ".lane-name.unseen",
      { style, title },
      swatch(lane.colour, !lane.episodes.length && lane.unsure.length > 0),
      h("span", lane.name),
      tally(),
    );
  }
  if (more) return h("button.lane-name.link", { style, onclick: () => setFold(task, "full") }, `${more} more`);
  if (task.exclusive) return h(".task-name", { style }, h("span", task.title), tally());
  const open = fold !== "closed";
  const onclick = () => setFold(task, open ? "closed" : "short");
  return h("button.task-name", { style, ariaExpanded: open, onclick }, icon("chevron"), h("span", task.title));
}
