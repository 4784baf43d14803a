// A mask's outline as a smooth path, so that a coarse mask does not show its pixels.

import { decodeMask } from "./shapes.js";

/** Right, down, left, up: the step to the next corner, and the pixel that lies to the right of that edge. */
const HEADINGS = [
  [1, 0, 0, 0],
  [0, 1, -1, 0],
  [-1, 0, -1, -1],
  [0, -1, 0, -1],
];

/** `path` is in fractions of the frame, and `centre` is a point well inside the mask. */
export function outline(mask) {
  const [height, width] = mask.size;
  const pixels = decodeMask(mask);
  const inside = (x, y) => x >= 0 && y >= 0 && x < width && y < height && pixels[x * height + y];
  const traced = new Uint8Array(pixels.length);
  const path = new Path2D();
  for (let x = 0; x < width; x++) {
    for (let y = 0; y < height; y++) {
      if (!pixels[x * height + y] || traced[x * height + y] || inside(x, y - 1)) continue;
      const points = smoothed(walk(x, y, inside, (px, py) => (traced[px * height + py] = 1)));
      points.forEach(([px, py], index) => path[index ? "lineTo" : "moveTo"](px / width, py / height));
      path.closePath();
    }
  }
  const [x, y] = deepest(width, height, inside);
  return { path, centre: [x / width, y / height] };
}

/** Follows the border from a pixel's top edge, with the mask on the right. Gives the middle of each edge. */
function walk(startX, startY, inside, markTop) {
  const points = [];
  let [x, y, heading] = [startX, startY, 0];
  const filled = (towards) => inside(x + HEADINGS[towards % 4][2], y + HEADINGS[towards % 4][3]);
  do {
    const [dx, dy] = HEADINGS[heading];
    if (heading === 0) markTop(x, y);
    points.push([x + dx / 2, y + dy / 2]);
    [x, y] = [x + dx, y + dy];
    heading = (heading + (!filled(heading) ? 1 : filled(heading + 3) ? 3 : 0)) % 4;
  } while (x !== startX || y !== startY || heading !== 0);
  return points;
}

function smoothed(points) {
  const pass = (all) =>
    all.map((point, index) =>
      point.map((value, axis) => (all.at(index - 1)[axis] + 2 * value + all[(index + 1) % all.length][axis]) / 4),
    );
  return points.length > 12 ? pass(pass(pass(points))) : points;
}

/** The middle of the largest square that fits. */
function deepest(width, height, inside) {
  let [best, centre, before] = [0, [0, 0], new Uint16Array(height + 1)];
  for (let x = 0; x < width; x++) {
    const sides = new Uint16Array(height + 1);
    for (let y = 0; y < height; y++) {
      const side = (sides[y + 1] = inside(x, y) ? 1 + Math.min(sides[y], before[y], before[y + 1]) : 0);
      if (side > best) [best, centre] = [side, [x + 1 - side / 2, y + 1 - side / 2]];
    }
    before = sides;
  }
  return centre;
}
