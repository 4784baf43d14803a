// The zoomable timeline under the player.

import { eachFrame, fill, h, iconButton, onResize } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { isRunning } from "../lib/parts.js";
import { listenToPointer } from "./gestures.js";
import { notePins } from "./notes.js";
import { paintRows, paintRuler } from "./paint.js";
import { ranked } from "./places.js";
import { layOut, pairUp, place, rowLabel } from "./rows.js";
import { selectionBar } from "./selection.js";
import { toolbar } from "./toolbar.js";
import { Viewport } from "./viewport.js";

/** As in timeline.css. */
const NARROW = matchMedia("(max-width: 620px)");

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
  const pins = notePins(review);

  function paint() {
    if (!canvas.clientWidth) return; // It is not in the page yet.
    view.width = canvas.clientWidth;
    paintRuler(ruler, view);
    paintRows(canvas, view, state.rows, outlined, state.dragged);
    pins.place(view);
    movePlayhead();
  }

  /** The span that a row outlines: the selection, or the disagreement that is being looked at. */
  function outlined(row) {
    if (review.scoring) {
      const { task, labelled, found, start, end } = review.disagreement ?? {};
      const isOwn = row.side && row.task.task === task && (row.task.exclusive || row.name === (labelled ?? found));
      return isOwn && [start, end];
    }
    const { task, lane, episode } = review.selection ?? {};
    return (lane ? row.lanes.includes(lane) : row.task === task && !row.more) && episode;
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
    review.rows = layOut(review.tasks, folds, review.selection);
    state.rows = place(review.scoring ? pairUp(review.scoring) : review.rows, NARROW.matches);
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
    if (lane && !task.exclusive && !review.rows.some((row) => row.lane === lane)) setFold(task, "short");
    const rows = review.selection?.blank ? [] : state.rows.filter(outlined);
    if (rows.length) {
      const bottom = rows.at(-1).top + rows.at(-1).height + 4;
      scroller.scrollTop = Math.min(rows[0].top, Math.max(scroller.scrollTop, bottom - scroller.clientHeight));
    }
    state.repaint();
  }

  const selection = selectionBar(review); // It takes its room before the selection is scrolled to.
  review.watch("evidence scoring", arrange);
  review.watch("selection", showSelection);
  review.watch("notes", state.repaint);
  NARROW.addEventListener("change", arrange, { signal: review.signal });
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
    toolbar(review),
    h(".tracks", h(".ruler-row", zoom, ruler, pins.element), scroller, playhead),
    selection,
    tip,
  );
}
