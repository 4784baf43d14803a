// The zoomable timeline under the player.

import { eachFrame, fill, h, iconButton, onResize } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { isRunning } from "../lib/parts.js";
import { GAPS } from "../lib/spans.js";
import { listenToPointer } from "./gestures.js";
import { paintRows, paintRuler } from "./paint.js";
import { placeCount, ranked } from "./places.js";
import { layOut, rowLabel } from "./rows.js";
import { selectionBar } from "./selection.js";
import { Viewport } from "./viewport.js";

export function timeline(review) {
  const ruler = h("canvas.ruler");
  const canvas = h("canvas.lanes", {
    tabIndex: 0,
    role: "slider",
    ariaLabel: "Timeline",
    ariaValueMin: 0,
    ariaValueMax: review.duration,
  });
  const [names, playhead, tip, waiting] = [h(".names"), h("i.playhead"), h(".tip", { hidden: true }), h("p.waiting")];
  const scroller = h(".scroller", names, canvas, waiting);
  const folds = {};
  const state = { rows: [], dragged: null, canvas, ruler, tip, repaint: eachFrame(paint) };
  const view = (review.view = new Viewport(review.duration, state.repaint));

  function paint() {
    if (!canvas.clientWidth) return; // It is not in the page yet.
    view.width = canvas.clientWidth;
    paintRuler(ruler, view);
    paintRows(canvas, view, state.rows, review.selection, state.dragged);
    movePlayhead();
  }

  function movePlayhead() {
    const x = view.x(review.time);
    playhead.hidden = x < 0 || x > view.width;
    playhead.style.translate = `${x}px`;
    if (canvas.ariaValueText === clock(review.time)) return;
    Object.assign(canvas, { ariaValueNow: Math.floor(review.time), ariaValueText: clock(review.time) });
  }

  const setFold = (task, fold) => ((folds[task.task] = fold), arrange());
  const startRound = (task, lane) => review.round.start(ranked([task], lane));

  function arrange() {
    review.rows = state.rows = layOut(review.tasks, folds, review.selection);
    const focused = [...names.children].indexOf(document.activeElement);
    fill(
      names,
      state.rows.map((row) => rowLabel(row, setFold, startRound)),
    );
    names.children[focused]?.focus();
    canvas.style.height = `${state.rows.reduce((sum, row) => sum + row.height, 0)}px`;
    fill(
      waiting,
      !state.rows.length &&
        (isRunning(review.case) ? "Findings appear here as the analysis goes on." : "Nothing has been analysed."),
    );
    state.repaint();
  }

  /** Unfolds and scrolls to the selected lane. */
  function showSelection() {
    const { task, lane } = review.selection ?? {};
    const own = () => state.rows.find((row) => row.lane === lane || (task.exclusive && row.task === task));
    if (lane && !own()) setFold(task, "short");
    if (lane) {
      const { top, height } = own();
      scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + height + 4 - scroller.clientHeight));
    }
    state.repaint();
  }

  review.watch("evidence", arrange);
  review.watch("selection", showSelection);
  review.watch("time", () => (view.reveal(review.time), movePlayhead()));
  onResize(canvas, state.repaint, review.signal);
  listenToPointer(review, view, state);
  const zoom = h(
    ".zoom",
    iconButton("minus", "Zoom out", () => view.zoom(0.5, review.time)),
    iconButton("plus", "Zoom in", () => view.zoom(2, review.time)),
    iconButton("fit", "Show the whole case", () => view.zoom(0, 0)),
  );
  return h(
    "section.timeline",
    h(".toolbar", selectionBar(review, [legend(), roundButton(review)])),
    h(".tracks", h(".ruler-row", zoom, ruler), scroller, playhead),
    tip,
  );
}

function roundButton(review) {
  const title = "Step through what is unsure, starting with what matters most";
  const onclick = () => review.round.step(1);
  const key = h("kbd", { ariaHidden: "true" }, "u");
  const button = h("button.round", { title, ariaKeyShortcuts: "u", onclick }, "Review unsure", key);
  review.watch("evidence", () => (button.hidden = !review.tasks.some((task) => placeCount(task))));
  return button;
}

const legend = () =>
  h(
    "ul.legend",
    h("li", h("i.swatch.unsure"), "Unsure"),
    h("li", h("i.swatch.absent"), "Nothing there"),
    Object.entries(GAPS).map(([gap, text]) => h("li", h(`i.swatch.gap-${gap}`), text)),
    h("li", h("i.swatch.corrected"), "Corrected"),
  );
