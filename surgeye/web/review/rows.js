// The timeline's rows: one ribbon for phases, and for other tasks a group of lanes that folds.

import { h, icon, swatch } from "../lib/dom.js";
import { length } from "../lib/format.js";
import { total } from "../lib/spans.js";

const SHORT_LIST = 7;

/** `folds` says by task whether it is `closed`, `short` or `full`. A row has the lanes that it draws. */
export function layOut(tasks, folds) {
  const rows = tasks.flatMap((task) => {
    if (task.exclusive) return [{ task, lanes: task.lanes, height: 32 }];
    const fold = folds[task.task] ?? (task.task === "segmentation" ? "closed" : "short");
    const heading = { task, fold, lanes: fold === "closed" ? task.lanes : [], height: 26 };
    if (fold === "closed") return [heading];
    const lanes = task.lanes.toSorted((a, b) => total(b.episodes) - total(a.episodes));
    const hidden = fold === "short" && lanes.length > SHORT_LIST + 1 ? lanes.splice(SHORT_LIST) : [];
    const more = hidden.length ? [{ task, more: hidden.length, lanes: hidden, height: 20 }] : [];
    // A task in which nothing was found still shows where it looked.
    if (!lanes.length) return [{ ...heading, bare: true }];
    return [heading, ...lanes.map((lane) => ({ task, lane, lanes: [lane], height: 18 })), ...more];
  });
  let top = 0;
  return rows.map((row) => ({ ...row, top: (top += row.height) - row.height }));
}

export function rowLabel({ task, lane, fold, more, height }, setFold) {
  const style = { height: `${height}px` };
  if (lane) {
    const time = lane.episodes.length ? length(total(lane.episodes)) : "no episodes";
    const title = `${lane.name}: ${time}${lane.validated ? "" : ". Not validated on a held-out operation."}`;
    return h(
      lane.episodes.length ? ".lane-name" : ".lane-name.unseen",
      { style, title },
      swatch(lane.colour),
      h("span", lane.name),
    );
  }
  if (more) return h("button.lane-name.link", { style, onclick: () => setFold(task, "full") }, `${more} more`);
  if (task.exclusive) return h(".task-name", { style }, h("span", task.title));
  const open = fold !== "closed";
  const onclick = () => setFold(task, open ? "closed" : "short");
  return h("button.task-name", { style, ariaExpanded: open, onclick }, icon("chevron"), h("span", task.title));
}
