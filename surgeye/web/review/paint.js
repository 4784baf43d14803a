// Paints the timeline. The work grows with the pixels on show, and hardly with the length of the case.

import { blankCanvas } from "../lib/dom.js";
import { clock, unsureBetween } from "../lib/format.js";
import { GAPS, firstAfter, lanesOf, overlapping } from "../lib/spans.js";

const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
const [INK, TEXT, MUTED, TRACK, TICK, GRID] = ["#0c1116", "#e8edf2", "#8f9caa", "#1a222b", "#3a4755", "#ffffff0d"];
const REVIEWED = "#6fd3c7";

function* ticks(view) {
  const step = TICKS.find((seconds) => seconds >= view.seconds(72)) ?? TICKS.at(-1);
  for (let time = Math.ceil(view.start / step) * step; time <= view.end; time += step) yield time;
}

export function paintRuler(canvas, view) {
  const { pen, width, height } = blankCanvas(canvas);
  for (const time of ticks(view)) {
    const x = Math.round(view.x(time));
    Object.assign(pen, { fillStyle: TICK }).fillRect(x, height - 18, 1, 18);
    const text = clock(time);
    if (x + 4 + pen.measureText(text).width < width)
      Object.assign(pen, { fillStyle: MUTED }).fillText(text, x + 4, height - 14);
  }
}

/** `outlined` gives the span to outline in a row, if any. `dragged` is the time to which an edge is being moved. */
export function paintRows(canvas, view, rows, outlined, dragged) {
  const { pen, height } = blankCanvas(canvas);
  if (!height) return;
  const fills = gapFills(pen);
  for (const row of rows) {
    const { task, lane } = row;
    const [top, size] = [row.top + row.inset + 2, row.height - row.inset - 4];
    const bars = (spans, fill, y = top, tall = size) => {
      pen.fillStyle = fill;
      for (const [left, right] of pixelRuns(spans, view)) pen.fillRect(left, y, right - left, tall);
    };
    if (!row.lanes.length && !row.bare) continue;
    bars([[0, view.duration]], TRACK);
    for (const gap of Object.keys(GAPS)) bars(task[gap], fills[gap]);
    if (lane) bars(lane.unknown, fills.unanalysed);
    if (task.exclusive) {
      rivals(pen, view, task, top, size);
      for (const each of row.lanes) blocks(pen, view, each, top, size);
    } else if (lane) {
      for (const run of pixelRuns(lane.unsure, view)) unsureBar(pen, run, [lane.colour], top + 1, size - 2);
      bars(lane.episodes, lane.colour, top + 1, size - 2);
    } else {
      for (const each of row.lanes) bars(each.unsure, TICK, top + size / 2 - 1, 2);
      for (const each of row.lanes) bars(each.episodes, MUTED, top + size / 2 - 2, 4);
    }
    for (const each of row.lanes) bars(each.reviewed, REVIEWED, top + size, 1.5);
    for (const each of row.lanes) bars(each.corrected, "white", top + size - 1, 2.5);
    const chosen = outlined(row);
    if (chosen) {
      const [left, right] = chosen.slice(0, 2).map((time) => Math.min(Math.max(view.x(time), -4), view.width + 4));
      Object.assign(pen, { strokeStyle: TEXT, lineWidth: 1.5 }).beginPath();
      pen.roundRect(left - 1, top - 1, Math.max(right - left, 1) + 2, size + 2, 3);
      pen.stroke();
    }
  }
  Object.assign(pen, { fillStyle: GRID, globalCompositeOperation: "destination-over" });
  for (const time of ticks(view)) pen.fillRect(Math.round(view.x(time)), 0, 1, height);
  Object.assign(pen, { fillStyle: TEXT, globalCompositeOperation: "source-over" });
  if (dragged != null) pen.fillRect(view.x(dragged) - 1, 0, 2, height);
}

/** The visible spans in pixels. Each gets at least one, and those that touch become one. */
function* pixelRuns(spans, view) {
  let run;
  for (let index = firstAfter(spans, view.start); spans[index]?.[0] < view.end; index++) {
    const left = Math.max(0, Math.round(view.x(spans[index][0])));
    const right = Math.max(left + 1, Math.min(view.width, Math.round(view.x(spans[index][1]))));
    if (run && left <= run[1]) run[1] = Math.max(run[1], right);
    else {
      if (run) yield run;
      run = [left, right];
    }
  }
  if (run) yield run;
}

/** Pale, with a band for each label that it may be, and a dashed outline where there is room for one. */
function unsureBar(pen, [left, right], colours, top, size) {
  const band = size / colours.length;
  colours.forEach((colour, index) =>
    Object.assign(pen, { fillStyle: `${colour}48` }).fillRect(left, top + index * band, right - left, band),
  );
  if (right - left < 6) return;
  Object.assign(pen, { strokeStyle: colours.length > 1 ? MUTED : `${colours[0]}c0`, lineWidth: 1 }).setLineDash([2, 2]);
  pen.strokeRect(left + 0.5, top + 0.5, right - left - 1, size - 1);
  pen.setLineDash([]);
}

function rivals(pen, view, task, top, size) {
  for (const piece of overlapping(task.rivals, view.start, view.end)) {
    const [[left, right]] = pixelRuns([piece], view);
    const lanes = lanesOf(task, piece[2]);
    const colours = lanes.map((lane) => lane.colour);
    unsureBar(pen, [left, right], colours, top, size);
    const text = shortened(pen, unsureBetween(lanes), right - left - 13);
    Object.assign(pen, { fillStyle: TEXT }).fillText(text, left + 6, top + size / 2 + 0.5);
  }
}

function blocks(pen, view, lane, top, size) {
  for (const [left, right] of pixelRuns(lane.episodes, view)) {
    Object.assign(pen, { fillStyle: lane.colour }).beginPath();
    pen.roundRect(left, top, Math.max(1, right - left - 1), size, 3);
    pen.fill();
    Object.assign(pen, { fillStyle: INK }).fillText(
      shortened(pen, lane.name, right - left - 13),
      left + 6,
      top + size / 2 + 0.5,
    );
  }
}

function shortened(pen, text, room) {
  if (room < 28) return "";
  let kept = Math.min(text.length, Math.ceil(room / 4));
  const cut = () => (kept < text.length ? `${text.slice(0, kept).trimEnd()}…` : text);
  while (kept > 0 && pen.measureText(cut()).width > room) kept--;
  return cut();
}

/** Patterns, not colours alone: stripes, dots and crosses, as in the legend. */
function gapFills(pen) {
  const pattern = (ground, draw) => {
    const tile = new OffscreenCanvas(12, 12).getContext("2d");
    Object.assign(tile, { fillStyle: ground, lineWidth: 2 }).fillRect(0, 0, 12, 12);
    draw(tile);
    const fill = pen.createPattern(tile.canvas, "repeat");
    fill.setTransform(new DOMMatrix().scale(0.5));
    return fill;
  };
  const lines = (strokeStyle, path) => (tile) => Object.assign(tile, { strokeStyle }).stroke(new Path2D(path));
  return {
    unusable: pattern(TRACK, lines("#71808f", "M-3 3l6-6M0 12L12 0M9 15l6-6")),
    unanalysed: pattern(INK, (tile) => Object.assign(tile, { fillStyle: "#566472" }).fillRect(4, 4, 3, 3)),
    failed: pattern("#2b1a1b", lines("#b8665c", "M0 0l12 12M0 12L12 0")),
  };
}
