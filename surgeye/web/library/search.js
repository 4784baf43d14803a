// Which cases the list shows, and in what order. Its search, filters and order are in the address.

import { date, length, name } from "../lib/format.js";
import { chosenDetails } from "./controls.js";
import { isDate, keyOf, sorted } from "./values.js";

const FEW = 50;
const STATES = { analyzing: "analysing" };
const ORDERS = {
  "": "Newest first",
  created_at: "Oldest first",
  name: "Name",
  "-duration": "Longest first",
  duration: "Shortest first",
};

export function procedureOf({ procedure, recognition }) {
  if (procedure || recognition?.verdict === "recognised") return name(procedure ?? recognition.procedure);
  return recognition && recognition.verdict !== "pending" ? "Procedure not recognised" : "";
}

export const factsOf = (item) =>
  [procedureOf(item), length(item.duration), !item.width && "No footage", `Added ${date(item.created_at)}`].filter(Boolean);

/** Each as [its name, its value]. */
export const shownDetails = (item) => Object.entries(item.metadata).map(([key, value]) => [name(key), String(value)]);

/** Gives a function that works its value out once for each case that the server sent. */
function once(work) {
  const known = new WeakMap();
  return (item) => (known.has(item) || known.set(item, work(item)), known.get(item));
}

/** Everything that a row shows. */
const textOf = once((item) =>
  [item.name, item.id, item.status, STATES[item.status], item.error, factsOf(item), shownDetails(item)]
    .flat(2)
    .join(" ")
    .toLowerCase(),
);

const detailsOf = once((item) => new Map(Object.entries(item.metadata).map(([key, value]) => [keyOf(key), value])));

/** What a menu offers of a case: each of its tags, and the year of a date. */
function optionsOf(item, key) {
  const text = String(detailsOf(item).get(key) ?? "");
  const parts = /^tags?$/.test(key) ? text.split(/[,;]/) : [isDate(text) ? text.slice(0, 4) : text];
  return parts.map((part) => part.trim()).filter(Boolean);
}

export const keysOf = (cases) => [...new Set(cases.flatMap((item) => [...detailsOf(item).keys()]))];

export function filtersOf(cases) {
  const each = keysOf(cases).map((key) => [key, [...new Set(cases.flatMap((item) => optionsOf(item, key)))]]);
  return Object.fromEntries(each.filter(([, values]) => values.length <= FEW));
}

export const ordersOf = (cases) => [
  ...Object.entries(ORDERS),
  ...keysOf(cases).flatMap((key) => [
    [`case.${key}`, `${name(key)}, rising`],
    [`-case.${key}`, `${name(key)}, falling`],
  ]),
];

/** `noted` has the ids of the cases whose notes match the search. */
export function found(cases, query, noted) {
  const words = (query.get("q") ?? "").toLowerCase().split(/\s+/);
  const has = (item, [key, value]) => optionsOf(item, key).some((own) => own.toLowerCase() === value.toLowerCase());
  const wanted = chosenDetails(query);
  const matches = cases.filter(
    (item) =>
      wanted.every((each) => has(item, each)) &&
      (noted.has(item.id) || words.every((word) => textOf(item).includes(word))),
  );
  const [, minus, isDetail, key] = /^(-?)(case\.)?(.*)$/s.exec(query.get("sort") ?? "");
  return key ? sorted(matches, (item) => (isDetail ? detailsOf(item).get(key) : item[key]), Boolean(minus)) : matches;
}
