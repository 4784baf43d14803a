// What a mouse or a finger does on the timeline: seek, select, pan, zoom, and drag a boundary.

import { fill, h } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { clamp, clock, span } from "../lib/format.js";
import { GAPS, gapAt, spanAt } from "../lib/spans.js";
import { moveBoundary } from "./corrections.js";

const REACH = 5;

export function listenToPointer(review, view, state) {
  const { canvas, ruler, tip } = state;

  /** What lies under the pointer. */
  function probe(event) {
    const box = canvas.getBoundingClientRect();
    const [time, y] = [view.time(event.clientX - box.left), event.clientY - box.top];
    const row = state.rows.find((each) => each.top <= y && y < each.top + each.height);
    const within = (slack) => row?.lanes.find((lane) => spanAt(lane.episodes, time, slack));
    const lane = within(0) ?? within(view.seconds(2));
    const episode = lane && spanAt(lane.episodes, time, view.seconds(2));
    const edges = row?.task.exclusive
      ? row.lanes.flatMap((each) => each.episodes.flatMap((run) => run.slice(0, 2)))
      : [];
    const inner = edges
      .filter((edge) => edge > 0 && edge < review.duration)
      .sort((a, b) => Math.abs(a - time) - Math.abs(b - time));
    const edge = Math.abs(inner[0] - time) < view.seconds(REACH) ? inner[0] : null;
    return { time, row, lane, episode, edges, edge };
  }

  function showTip(event, ...content) {
    tip.hidden = !content[0];
    fill(tip, content);
    tip.style.left = `${clamp(event.clientX - tip.offsetWidth / 2, 8, innerWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${event.clientY - tip.offsetHeight - 14}px`;
  }

  function hover(event) {
    const { time, row, lane, episode, edge } = probe(event);
    canvas.style.cursor = edge == null ? "" : "col-resize";
    if (edge != null) return showTip(event, h("b", clock(edge)), "Drag to correct this boundary");
    if (episode) return showTip(event, h("b", lane.name), span(episode[0], episode[1]));
    const gap = row && (gapAt(row.task, time) ?? (row.lane && spanAt(row.lane.unknown, time) && "unanalysed"));
    showTip(event, row?.lanes.length > 0 && h("b", GAPS[gap] ?? "Nothing there"), clock(time));
  }

  let press = null;
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    press = { ...probe(event), x: event.clientX, start: view.start, moved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!press) return hover(event);
    press.moved ||= Math.abs(event.clientX - press.x) > 3;
    if (!press.moved) return;
    if (press.edge == null) return view.show(press.start - view.seconds(event.clientX - press.x));
    const { edge, edges } = press;
    const limits = [
      Math.max(0, ...edges.filter((time) => time < edge)),
      Math.min(review.duration, ...edges.filter((time) => time > edge)),
    ];
    state.dragged = clamp(Math.round(probe(event).time), ...limits);
    review.seek(state.dragged);
    showTip(event, h("b", clock(state.dragged)), `from ${clock(edge)}`);
    state.repaint();
  };
  canvas.onpointerup = () => {
    if (!press) return;
    const [{ time, row, lane, episode, edge, moved }, to] = [press, state.dragged];
    if (to != null && to !== edge) attempt(() => moveBoundary(review, row.task.task, edge, to))();
    if (moved) return;
    const inside = episode ? clamp(time, episode[0], episode[1] - 0.01) : time;
    review.seek(inside);
    review.select(row?.task.task, lane?.label, inside);
  };
  canvas.onlostpointercapture = canvas.onpointerleave = () => {
    [press, state.dragged, tip.hidden] = [null, null, true];
    state.repaint();
  };

  const scrub = (event) => review.seek(view.time(event.offsetX));
  ruler.onpointerdown = (event) => (ruler.setPointerCapture(event.pointerId), scrub(event));
  ruler.onpointermove = (event) => ruler.hasPointerCapture(event.pointerId) && scrub(event);

  // A plain wheel over the lanes scrolls them. A pinch on a touchpad arrives as a wheel with Ctrl.
  function wheel(event) {
    const sideways = event.shiftKey
      ? event.deltaX + event.deltaY
      : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;
    if (sideways) view.show(view.start + view.seconds(sideways));
    else if (event.ctrlKey || event.metaKey || event.target === ruler)
      view.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 100), view.time(event.offsetX));
    else return;
    event.preventDefault();
  }
  for (const surface of [canvas, ruler]) surface.addEventListener("wheel", wheel, { passive: false });
}
