// What a mouse does on the timeline: seek, select, pan, zoom, draw a span, and drag an edge.

import { fill, h } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { clamp, clock, span, unsureBetween } from "../lib/format.js";
import { GAPS, gapAt, lanesOf, spanAt } from "../lib/spans.js";
import { handleAt } from "./handles.js";
import { listenToTouch } from "./touch.js";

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
    const band = exact[0]?.unsure
      ? Math.floor((exact.length * (y - row.top - row.inset)) / (row.height - row.inset))
      : 0;
    const hit = exact[band] ?? hits(view.seconds(event.pointerType === "touch" && row?.lane ? 10 : 2))[0];
    return { time, row, ...hit, handle: row && !row.side && handleAt(review, row, time, view.seconds(REACH)) };
  }

  function showTip(event, ...content) {
    tip.hidden = !content[0];
    fill(tip, content);
    tip.style.left = `${clamp(event.clientX - tip.offsetWidth / 2, 8, innerWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${event.clientY - tip.offsetHeight - 14}px`;
  }

  function hover(event) {
    const { time, row, lane, episode, unsure, handle } = probe(event);
    canvas.style.cursor = handle ? "col-resize" : "";
    if (handle) {
      const advice = handle.first < handle.last ? "Unsure. Drag to set" : "Drag to correct";
      return showTip(event, h("b", span(handle.first, handle.last)), `${advice} this boundary`);
    }
    if (episode) {
      const rivals = spanAt(row.task.rivals, time);
      const text = unsure ? unsureBetween(rivals ? lanesOf(row.task, rivals[2]) : [lane]) : lane.name;
      return showTip(event, h("b", text), span(episode[0], episode[1]));
    }
    showTip(event, row?.lanes.length > 0 && h("b", emptiness(row, time)), clock(time));
  }

  function choose({ time, row, lane, episode }) {
    const inside = episode ? clamp(time, episode[0], episode[1] - 0.01) : time;
    review.seek(inside);
    if (row?.side) return;
    if (row?.task.exclusive && !episode) review.selectStage(row.task.task, review.time);
    else review.select(row?.task.task, lane?.label, inside);
  }

  let press = null;
  const mouse = (handle) => (event) => event.pointerType !== "touch" && handle(event);
  canvas.onpointerdown = mouse((event) => {
    if (event.button) return;
    press = { ...probe(event), x: event.clientX, start: view.start, moved: false };
    press.isDrawing = event.shiftKey && press.row && !press.row.side;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.onpointermove = mouse((event) => {
    if (!press) return hover(event);
    press.moved ||= Math.abs(event.clientX - press.x) > 3;
    if (!press.moved) return;
    const { row, handle, isDrawing } = press;
    const second = (time) => clamp(Math.round(time), 0, review.duration);
    const time = second(probe(event).time);
    if (isDrawing) {
      const times = [second(press.time), time].sort((a, b) => a - b);
      if (times[0] < times[1]) review.selectSpan(row.task.task, row.lane?.label, times);
    } else if (handle) {
      state.dragged = clamp(time, ...handle.limits());
      review.seek(state.dragged);
      showTip(event, h("b", clock(state.dragged)), `from ${span(handle.first, handle.last)}`);
      state.repaint();
    } else view.show(press.start - view.seconds(event.clientX - press.x));
  });
  canvas.onpointerup = mouse(() => {
    if (!press) return;
    const [{ handle, moved }, to] = [press, state.dragged];
    if (to != null && (to !== handle.first || to !== handle.last)) attempt(() => handle.move(to))();
    if (!moved) choose(press);
  });
  canvas.onlostpointercapture = canvas.onpointerleave = () => {
    [press, state.dragged, tip.hidden] = [null, null, true];
    state.repaint();
  };
  listenToTouch(canvas, view, (event) => choose(probe(event)));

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
