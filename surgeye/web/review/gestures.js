// What a mouse or a finger does on the timeline: seek, select, pan, zoom, and drag a boundary.

import { fill, h } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { clamp, clock, span, unsureBetween } from "../lib/format.js";
import { GAPS, gapAt, lanesOf, spanAt } from "../lib/spans.js";
import { moveBoundary } from "./corrections.js";
import { boundaries, isHandover } from "./places.js";

const REACH = 5;

export function listenToPointer(review, view, state) {
  const { canvas, ruler, tip } = state;

  /** What lies under the pointer. */
  function probe(event) {
    const box = canvas.getBoundingClientRect();
    const [time, y] = [view.time(event.clientX - box.left), event.clientY - box.top];
    const row = state.rows.find((each) => each.top <= y && y < each.top + each.height);
    // A folded row selects only episodes, as its unsure spans are too many to tell apart.
    const kinds = row?.lane || row?.task.exclusive ? ["episodes", "unsure"] : ["episodes"];
    const hits = (slack) =>
      (row?.lanes ?? []).flatMap((lane) =>
        kinds.flatMap((kind) => {
          const episode = spanAt(lane[kind], time, slack);
          return episode ? [{ lane, episode, unsure: kind === "unsure" }] : [];
        }),
      );
    const exact = hits(0);
    // Rival phases lie in bands, one above the other.
    const band = exact[0]?.unsure ? Math.floor((exact.length * (y - row.top)) / row.height) : 0;
    const hit = exact[band] ?? hits(view.seconds(2))[0];
    return { time, row, ...hit, boundary: row?.task.exclusive ? nearestBoundary(row.task, time) : undefined };
  }

  /** An unsure one can be taken anywhere in its stretch. */
  function nearestBoundary(task, time) {
    const distance = ({ first, last }) => Math.max(first - time, time - last, 0);
    return boundaries(task)
      .filter((each) => (each.first < each.last ? isHandover(each) : each.first > 0 && each.last < review.duration))
      .filter((each) => distance(each) < view.seconds(REACH))
      .sort((a, b) => distance(a) - distance(b))[0];
  }

  function showTip(event, ...content) {
    tip.hidden = !content[0];
    fill(tip, content);
    tip.style.left = `${clamp(event.clientX - tip.offsetWidth / 2, 8, innerWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${event.clientY - tip.offsetHeight - 14}px`;
  }

  function hover(event) {
    const { time, row, lane, episode, unsure, boundary } = probe(event);
    canvas.style.cursor = boundary ? "col-resize" : "";
    if (boundary) {
      const advice = boundary.first < boundary.last ? "Unsure. Drag to set" : "Drag to correct";
      return showTip(event, h("b", span(boundary.first, boundary.last)), `${advice} this boundary`);
    }
    if (episode) {
      const rivals = spanAt(row.task.rivals, time);
      const text = unsure ? unsureBetween(rivals ? lanesOf(row.task, rivals[2]) : [lane]) : lane.name;
      return showTip(event, h("b", text), span(episode[0], episode[1]));
    }
    showTip(event, row?.lanes.length > 0 && h("b", emptiness(row, time)), clock(time));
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
    if (!press.boundary) return view.show(press.start - view.seconds(event.clientX - press.x));
    const { first, last } = press.boundary;
    const edges = press.row.lanes.flatMap((lane) => lane.episodes.flatMap((run) => run.slice(0, 2)));
    const limits = [
      Math.max(0, ...edges.filter((time) => time < first)),
      Math.min(review.duration, ...edges.filter((time) => time > last)),
    ];
    state.dragged = clamp(Math.round(probe(event).time), ...limits);
    review.seek(state.dragged);
    showTip(event, h("b", clock(state.dragged)), `from ${span(first, last)}`);
    state.repaint();
  };
  canvas.onpointerup = () => {
    if (!press) return;
    const [{ time, row, lane, episode, boundary, moved }, to] = [press, state.dragged];
    if (to != null && (to !== boundary.first || to !== boundary.last))
      attempt(() => moveBoundary(review, row.task, boundary.first, to))();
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

/** Why a row shows no episode at a time. */
function emptiness({ task, lanes }, time) {
  const isAnywhere = (kind) => lanes.some((lane) => spanAt(lane[kind], time));
  return (
    GAPS[gapAt(task, time)] ??
    (isAnywhere("unsure") ? "Unsure" : isAnywhere("unknown") ? "Not ruled out" : "Nothing there")
  );
}
