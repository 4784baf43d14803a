// Times and labels, worded as the answers word them.

const two = (number) => String(number).padStart(2, "0");
const split = (seconds) => [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];

export function clock(time) {
  const [hours, minutes, seconds] = split(Math.floor(time + 0.01));
  return `${hours ? `${hours}:` : ""}${two(minutes)}:${two(seconds)}`;
}

/**
 * Seconds in "12:30", "1:02:03" or "750". A dot, a comma or a space can stand for the colons, so "5.30" is 5:30. A
 * field that still shows its `exact` time keeps that time's fraction.
 */
export function parseTime(text, exact) {
  const typed = text.trim();
  if (typed === clock(exact)) return exact;
  const written = /^\d+([., ][0-5]\d){1,2}$/.test(typed) ? typed.replace(/[., ]/g, ":") : typed.replace(",", ".");
  if (/^\d+\.\d+$/.test(written))
    throw new Error(`Is ${typed} in minutes or in seconds? Type a time such as 5:30, or 0:05.3 for a fraction.`);
  if (!/^\d+(:[0-5]?\d){0,2}(\.\d+)?$/.test(written)) throw new Error("Give a time such as 12:30.");
  return written.split(":").reduce((total, part) => total * 60 + Number(part), 0);
}

/** The start and end that two fields hold. */
export function parseTimes(texts, exact) {
  const times = texts.map((text, side) => parseTime(text, exact[side]));
  if (!(times[0] < times[1])) throw new Error(`The start, ${clock(times[0])}, must come before the end.`);
  return times;
}

export const span = (start, end) => (clock(start) === clock(end) ? clock(start) : `${clock(start)}–${clock(end)}`);

export function length(time) {
  const parts = split(Math.round(time)).map((amount, place) => amount && `${amount} ${["h", "min", "s"][place]}`);
  return parts.filter(Boolean).join(" ") || `${Number(time.toFixed(1))} s`;
}

export const elapsed = (time) => (time < 1 ? `${Math.round(time * 1000)} ms` : `${time.toFixed(1)} s`);

export const percent = (share) => `${Math.floor(share * 100)}%`;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const date = (seconds) =>
  new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function name(label) {
  const [first, ...rest] = label.split(",");
  const action = rest.filter((part) => !part.startsWith("null_")).join(" ") || "idle";
  const text = (rest.length ? `${first}: ${action}` : first).replaceAll("_", " ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export const unsureBetween = (lanes) => `Unsure: ${lanes.map((lane) => lane.name.toLowerCase()).join(" or ")}`;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
