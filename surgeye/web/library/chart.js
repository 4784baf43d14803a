// Draws learning curves. Each point is a link to its case.

import { caseLink } from "./address.js";
import { figure, range } from "./values.js";

const COLOURS = ["#77AADD", "#EE8866", "#44BB99", "#EEDD88", "#FFAABB", "#99DDFF", "#BBCC33", "#B9B0F7", "#DDDDDD"];
const DASHES = ["", "6 4", "2 4"];
const [TOP, RIGHT, BOTTOM, LEFT] = [14, 18, 46, 62];
const DAY = 864e5;

/** Past the last colour, dashes tell curves apart. */
export const styleOf = (index) => ({
  colour: COLOURS[index % COLOURS.length],
  dashes: DASHES[Math.floor(index / COLOURS.length) % DASHES.length],
});

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** `only` is the name of a curve to bring forward. */
export function chart({ curves, measure, quartiles }, { width, isByDate, isCusum, only }) {
  const height = Math.min(440, Math.max(300, 0.45 * width));
  const points = curves.flatMap((curve) => curve.points);
  const xOf = (point) => (isByDate ? Date.parse(point.date) : point.number);
  const yOf = (point) => (isCusum ? point.cusum : point.value);
  const spread = points.flatMap((point) => (isCusum ? point.cusum : [point.value, ...(point.bounds ?? [])]));
  const ys = valueTicks(extent([0, ...spread]), measure.unit);
  const [first, last] = extent(points.map(xOf));
  const margin = Math.max(0.03 * (last - first), isByDate ? DAY : 0.3);
  const x = scale([first - margin, last + margin], [LEFT, width - RIGHT]);
  const y = scale([ys[0], ys.at(-1)], [height - BOTTOM, TOP]);
  const room = Math.max(3, Math.floor((width - LEFT) / (isByDate ? 100 : 48)));
  const xs = isByDate ? dateTicks(first - margin, last + margin, room) : numberTicks(first, last, room);
  const rule = (kind, value) => svg("line", { class: kind, x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) });
  const [low, middle, high] = quartiles;

  function dot(curve, point) {
    const bounds = range(point.bounds, measure.unit);
    const said = `${figure(point.value, measure.unit)}${bounds && ` (${bounds})`}`;
    const label = [`${point.name}: ${said}`, curve.name, `case ${point.number}`, point.date].filter(Boolean).join(", ");
    const [cx, cy] = [x(xOf(point)), y(yOf(point))];
    return svg(
      "a",
      { href: caseLink(point.case_id, point.at), "aria-label": label },
      svg("title", {}, label),
      bounds &&
        !isCusum &&
        svg("line", { class: "bounds", x1: cx, x2: cx, y1: y(point.bounds[0]), y2: y(point.bounds[1]) }),
      svg("circle", { cx, cy, r: points.length > 300 ? 2.5 : 4.5 }),
    );
  }

  function line(curve, index) {
    const { colour, dashes } = styleOf(index);
    const path = curve.points.map((point) => `${x(xOf(point))},${y(yOf(point))}`).join(" ");
    return svg(
      "g",
      { class: only && only !== curve.name ? "curve faint" : "curve", color: colour },
      svg("polyline", { points: path, "stroke-dasharray": dashes }),
      curve.points.map((point) => dot(curve, point)),
    );
  }

  return svg(
    "svg",
    { class: "chart", width, height, role: "group", "aria-label": `${isCusum ? "CUSUM of " : ""}${measure.title}` },
    !isCusum &&
      svg("rect", { class: "quartiles", x: LEFT, width: width - LEFT - RIGHT, y: y(high), height: y(low) - y(high) }),
    ys.map((value) => [
      rule("grid", value),
      svg("text", { class: "y", x: LEFT - 8, y: y(value) }, figure(value, measure.unit)),
    ]),
    xs.map(([value, text]) => svg("text", { x: x(value), y: height - BOTTOM + 18 }, text)),
    svg("text", { x: (LEFT + width - RIGHT) / 2, y: height - 8 }, isByDate ? "Date" : "Case number"),
    rule("usual", isCusum ? 0 : middle),
    curves.map(line),
  );
}

const extent = (values) =>
  values.reduce(([low, high], each) => [Math.min(low, each), Math.max(high, each)], [Infinity, -Infinity]);

const scale =
  ([from, to], [start, end]) =>
  (value) =>
    start + ((value - from) / (to - from)) * (end - start);

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((size) => size * power).find((step) => step >= least);
}

const multiples = (from, to, step) => Array.from({ length: to - from + 1 }, (_, index) => (from + index) * step);

/** From the tick at or below the lowest value to the one at or above the highest. */
function valueTicks([low, high], unit) {
  const least = Math.max((high - low) / 6, unit === "seconds" || unit === "count" ? 1 : 0.1);
  const onClock = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600].find((step) => step >= least);
  const step = unit === "seconds" ? (onClock ?? 3600 * roundStep(least / 3600)) : roundStep(least);
  const from = Math.floor(low / step);
  return multiples(from, Math.max(Math.ceil(high / step), from + 1), step);
}

function numberTicks(first, last, room) {
  const step = roundStep(Math.max((last - first) / room, 1));
  return multiples(Math.ceil(first / step), Math.floor(last / step), step).map((value) => [value, String(value)]);
}

function dateTicks(first, last, room) {
  const days = (last - first) / DAY / room;
  const written = (options) => (time) => [
    time,
    new Date(time).toLocaleDateString(undefined, { ...options, timeZone: "UTC" }),
  ];
  if (days < 14) {
    const step = DAY * [1, 2, 7, 14].find((size) => size >= days);
    return multiples(Math.ceil(first / step), Math.floor(last / step), step).map(
      written({ day: "numeric", month: "short" }),
    );
  }
  const step = [1, 2, 3, 6, 12].find((size) => 30.5 * size >= days) ?? 12 * roundStep(days / 365);
  const month = (time) => (12 * (new Date(time).getUTCFullYear() - 1970) + new Date(time).getUTCMonth()) / step;
  return multiples(Math.floor(month(first)), Math.floor(month(last)), step)
    .map((months) => Date.UTC(1970, months))
    .filter((time) => time >= first)
    .map(written({ year: "numeric", month: step < 12 ? "short" : undefined }));
}
