// Details and measured values, as text and in order.

import { clock, name } from "../lib/format.js";

/** As the server spells a detail's key. */
export const keyOf = (text) =>
  text
    .normalize("NFKC")
    .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu)
    ?.join("_") ?? "";

export const isDate = (value) => /^\d{4}-\d\d-\d\d/.test(value);

export function figure(value, unit) {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (typeof value !== "number") return [value].flat().map(name).join(", ") || "None";
  if (unit === "seconds") return `${value <= -0.5 ? "−" : ""}${clock(Math.round(Math.abs(value)))}`;
  return `${Number(value.toFixed(1))}${unit === "percent" ? "%" : ""}`.replace("-", "−");
}

/** Empty if the bounds are as good as the same. */
export function range(bounds, unit) {
  const [low, high] = bounds?.map((bound) => figure(bound, unit)) ?? [];
  return low === high ? "" : `${low}–${high}`;
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted.length ? (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2 : null;
}

const { compare } = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

/** Those without a value come last either way. */
export function sorted(items, valueOf, descending = false) {
  const order = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : compare(a, b));
  return items
    .map((item) => [valueOf(item), item])
    .sort(([a], [b]) => (a == null || b == null ? (a == null) - (b == null) : descending ? order(b, a) : order(a, b)))
    .map(([, item]) => item);
}
