// The controls that choose cases and measures.

import { download } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { name } from "../lib/format.js";
import { remember } from "./address.js";
import { sorted } from "./values.js";

const FILTER = "is.";
const MAX_REEL = 100;

/** `options` are [value, text]. */
export function select(label, options, value, onchange) {
  const items = options.map(([each, text]) => h("option", { value: each, selected: each === value }, text));
  return h("select.chooser", { ariaLabel: label, onchange: (event) => onchange(event.target.value) }, items);
}

/** The [key, value] that the address asks of details. */
export const chosenDetails = (query) =>
  [...query].filter(([key]) => key.startsWith(FILTER)).map(([key, value]) => [key.slice(FILTER.length), value]);

/** A menu for each detail, from its values by key. One that is in force stays, even if no case has it any more. */
export function detailMenus(query, filters, changed) {
  const chosen = new Map(chosenDetails(query));
  return [...new Set([...Object.keys(filters), ...chosen.keys()])].map((key) => {
    const values = sorted([...new Set([...(filters[key] ?? []), chosen.get(key) ?? ""])].filter(Boolean), String);
    const any = `${name(key)}: any`;
    const menu = select(name(key), [["", any], ...values.map((each) => [each, each])], chosen.get(key), (value) => {
      remember(query, { [FILTER + key]: value, page: null });
      menu.classList.toggle("active", Boolean(value));
      changed();
    });
    menu.classList.toggle("active", chosen.has(key));
    return menu;
  });
}

/** A menu of the usual measures, and a field for any other. `choose` gets a query, and may throw. */
export function measurePicker(label, offered, current, choose) {
  const field = h("input.code", { ariaLabel: "Query", placeholder: "duration(hook, during=calot)", required: true });
  const onsubmit = attempt(() => choose(field.value));
  const own = h("form.own", { onsubmit, hidden: true }, field, h("button", "Measure"));
  const options = [...(current ? [] : [["", label]]), ...offered.map((each) => [each.query, each.title])];
  const menu = select(label, [...options, ["own", "A query of your own…"]], current, (value) => {
    own.hidden = value !== "own";
    if (value === "own") field.focus();
    else if (value) attempt(() => choose(value))();
  });
  return [menu, own];
}

/** `address` gives the download of a format. */
export const downloads = (address) =>
  Object.entries({ csv: "CSV", xlsx: "Excel" }).map(([format, text]) =>
    h("button", { onclick: attempt(() => download(address(format))) }, icon("download"), text),
  );

export const reelLink = (ids) =>
  ids.length > 0 &&
  ids.length <= MAX_REEL &&
  h("a.button", { href: `/reel?${new URLSearchParams({ cases: ids.join(",") })}` }, icon("play"), "Teaching reel");

/** Previous and next, for a list of `total` items. Gives the slice to show, and the buttons. */
export function pages(query, total, size, changed) {
  const last = Math.max(Math.ceil(total / size), 1);
  const page = Math.min(Math.max(Math.floor(query.get("page")) || 1, 1), last);
  const turn = (text, to) =>
    h(
      "button",
      { disabled: to < 1 || to > last, onclick: () => (remember(query, { page: to > 1 && to }), changed()) },
      text,
    );
  const [from, to] = [(page - 1) * size, Math.min(page * size, total)];
  const shown = h("span.note", `${from + 1} to ${to} of ${total.toLocaleString("en")}`);
  return [
    [from, to],
    last > 1 && h("nav.pages", { ariaLabel: "Pages" }, turn("Previous", page - 1), shown, turn("Next", page + 1)),
  ];
}
