// Draws the masks, boxes and tracks of the sample under the playhead. What is unsure is dashed.

import { blankCanvas, eachFrame, h, onResize } from "../lib/dom.js";
import { clamp } from "../lib/format.js";
import { spanAt } from "../lib/spans.js";
import { outline } from "./outline.js";
import { Shapes } from "./shapes.js";

const INK = "#0c1116";
const SMALLEST_NAMED_AREA = 0.03;
const DASHES = [5, 4];

export function overlay(review) {
  const canvas = h("canvas.overlay", { role: "img" });
  const warning = h("p.chip.warning", { hidden: true }, "Boxes and masks could not be loaded");
  const shapes = new Shapes(review, (error) => ((warning.hidden = !error), update()));
  const outlines = new WeakMap();
  let drawn = null;

  /** An unsure mask is drawn only for the selected lane, or there would be no picture left to judge it by. */
  function isShown(shape) {
    const lane = review.lane(shape.task, shape.label);
    if (!lane || !spanAt(shape.unsure ? lane.unsure : lane.episodes, review.time)) return false;
    return !shape.unsure || shape.task === "detection" || lane === review.selection?.lane;
  }

  const update = eachFrame(() => {
    const now = shapes.at(review.time).filter(isShown);
    if (drawn?.length === now.length && now.every((shape, index) => shape === drawn[index])) return;
    drawn = now;
    const surface = blankCanvas(canvas);
    const { masks, boxes, tracks } = review.layers;
    const lane = (shape) => review.lane(shape.task, shape.label);
    const name = (shape) => lane(shape).name + (shape.unsure ? "?" : "");
    const regions = now.filter((shape) => masks && shape.mask);
    const found = now.filter((shape) => shape.task === "detection");
    for (const shape of regions) {
      if (!outlines.has(shape)) outlines.set(shape, outline(shape.mask));
      drawMask(surface, outlines.get(shape).path, lane(shape).colour, shape.unsure);
    }
    // A box names its instrument already.
    const isTool = (shape) => shape.label === "instrument" || review.lane("detection", shape.label);
    for (const shape of regions.filter((each) => each.area > SMALLEST_NAMED_AREA && !isTool(each))) {
      drawName(surface, outlines.get(shape).centre, name(shape));
    }
    for (const shape of found) {
      const tracked = tracks && shape.track != null && !shape.unsure;
      if (tracked) drawTrail(surface, shapes.trail(shape), lane(shape).colour);
      if (boxes) drawBox(surface, shape, name(shape) + (tracked ? ` #${shape.track}` : ""), lane(shape).colour);
    }
    canvas.ariaLabel = [...new Set([...regions, ...(boxes ? found : [])].map(name))].join(", ") || "No overlays";
  });
  const redraw = () => ((drawn = null), update());
  review.watch("time selection", update);
  review.watch("layers evidence", redraw);
  onResize(canvas, redraw, review.signal);
  return { canvas, warning };
}

function drawMask({ pen, width, height }, path, colour, unsure) {
  const scaled = new Path2D();
  scaled.addPath(path, new DOMMatrix([width, 0, 0, height, 0, 0]));
  Object.assign(pen, { fillStyle: `${colour}38`, strokeStyle: `${colour}d0`, lineWidth: 1.25, lineJoin: "round" });
  if (unsure) Object.assign(pen, { lineWidth: 2 }).setLineDash(DASHES);
  else pen.fill(scaled, "evenodd");
  pen.stroke(scaled);
  pen.setLineDash([]);
}

function drawName({ pen, width, height }, [x, y], text) {
  const size = pen.measureText(text).width;
  const left = clamp(x * width - size / 2, 4, width - size - 4);
  Object.assign(pen, { strokeStyle: `${INK}99`, lineWidth: 3, fillStyle: "white" });
  pen.strokeText(text, left, y * height);
  pen.fillText(text, left, y * height);
}

function drawTrail({ pen, width, height }, trail, colour) {
  const points = trail.map(({ box }) => [((box[0] + box[2]) / 2) * width, ((box[1] + box[3]) / 2) * height]);
  Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: 1.5 });
  points.forEach((point, index) => {
    pen.globalAlpha = (index + 1) / points.length;
    pen.beginPath();
    pen.moveTo(...points[Math.max(0, index - 1)]);
    pen.lineTo(...point);
    pen.stroke();
    pen.beginPath();
    pen.arc(...point, 2.5, 0, 2 * Math.PI);
    pen.fill();
  });
}

function drawBox({ pen, width, height }, { box: [x1, y1, x2, y2], unsure }, text, colour) {
  const [left, top] = [Math.max(1, x1 * width), Math.max(1, y1 * height)];
  pen.beginPath();
  pen.roundRect(left, top, Math.min(width - 1, x2 * width) - left, Math.min(height - 1, y2 * height) - top, 3);
  pen.setLineDash(unsure ? DASHES : []);
  for (const [strokeStyle, lineWidth] of [
    [`${INK}80`, 4],
    [colour, 2],
  ])
    Object.assign(pen, { strokeStyle, lineWidth }).stroke();
  pen.setLineDash([]);
  const size = pen.measureText(text).width + 12;
  const [x, y] = [Math.min(left - 1, width - size), top < 18 ? top : top - 17];
  pen.beginPath();
  pen.roundRect(x, y, size, 18, 3);
  Object.assign(pen, { fillStyle: unsure ? INK : colour }).fill();
  Object.assign(pen, { fillStyle: unsure ? colour : INK }).fillText(text, x + 6, y + 9.5);
}
