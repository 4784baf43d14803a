// A table with a row for each case. Each figure stands against the median of the ticked cases.

import { fill, h } from "../lib/dom.js";
import { counted, name } from "../lib/format.js";
import { caseLink, remember } from "./address.js";
import { pages } from "./controls.js";
import { figure, median, range, sorted } from "./values.js";

const PAGE = 100;

/**
 * `details` are the keys to show, `lead(row)` goes before a case's name, and `beside(column)` after a heading.
 * `shown` gets the rows on the page whenever those change. Gives the element, and a function for a change of ticks.
 */
export function grid(query, { columns, rows }, { details = [], lead, beside, shown } = {}) {
  const [head, medians, body, turner] = [h("tr"), h("tr.median"), h("tbody"), h("div")];
  const keys = new Map([
    ["name", (row) => row.name],
    ...details.map((key) => [`case.${key}`, (row) => row.details[key]]),
    ...columns.map((column, index) => [column.query, (row) => row.cells[index].value]),
  ]);
  const order = () => [query.get("sort")?.replace(/^-/, ""), Boolean(query.get("sort")?.startsWith("-"))];
  let lines = [];

  function heading(selector, key, text, more, style = {}) {
    const onclick = () => {
      const [by, descending] = order();
      remember(query, { sort: by === key && !descending ? `-${key}` : key, page: null });
      arrange();
    };
    return Object.assign(h(selector, { scope: "col", style }, h("div", h("button", { onclick }, text), more)), { key });
  }

  function arrange() {
    const [by, descending] = order();
    for (const each of head.children) each.ariaSort = each.key !== by ? null : descending ? "descending" : "ascending";
    const [slice, buttons] = pages(query, rows.length, PAGE, arrange);
    const page = (keys.has(by) ? sorted(rows, keys.get(by), descending) : rows).slice(...slice);
    lines = page.map((row) => [row, h("tr", caseCell(row, lead?.(row)))]);
    fill(
      body,
      lines.map(([, line]) => line),
    );
    fill(turner, buttons);
    recount();
    shown?.(page);
  }

  /** A row keeps its first cell, so that a tick keeps the focus. */
  function recount() {
    const ticked = rows.filter((row) => row.counted);
    const stated = columns.map((_, index) =>
      ticked.map((row) => row.cells[index].value).filter((each) => each != null),
    );
    const usual = columns.map((column, index) => (column.is_number ? median(stated[index]) : null));
    fill(
      medians,
      h("th", { scope: "row" }, `Median of ${counted(ticked.length, "case")}`),
      details.map(() => h("td")),
      columns.map((column, index) => summary(column, stated[index], usual[index], ticked.length)),
    );
    for (const [row, line] of lines) {
      line.classList.toggle("uncounted", !row.counted);
      while (line.children.length > 1) line.lastChild.remove();
      line.append(
        ...details.map((key) => h("td.detail", { title: row.details[key] ?? "" }, row.details[key])),
        ...row.cells.map((each, index) => cell(row, each, columns[index], usual[index])),
      );
    }
  }

  fill(
    head,
    heading("th", "name", "Case"),
    details.map((key) => heading("th.detail", `case.${key}`, name(key))),
    columns.map((each) => heading("th", each.query, each.title, beside?.(each), { "--phase": each.colour ?? "" })),
  );
  arrange();
  const table = h(
    "section.panel.durations",
    { tabIndex: 0, ariaLabel: "Cases" },
    h("table", h("thead", head, medians), body),
  );
  return { element: [table, turner], recount };
}

export const caseTitle = (row) => h("a.title", { href: caseLink(row.case_id), title: row.name }, row.name);

function caseCell(row, lead) {
  const note = !row.whole && h("small.note", row.case_id === "sample" ? "The sample" : "Not a whole operation");
  return h("th", { scope: "row" }, h("div", lead, h("div", caseTitle(row), note)));
}

function summary(column, values, usual, cases) {
  const yes = values.filter((value) => value === true).length;
  if (typeof values[0] === "boolean") return h("td", `${yes} yes`, h("small", `of ${values.length}`));
  if (!column.is_number) return h("td");
  if (usual == null) return h("td.note", { title: "No ticked case has a figure for this." }, "n/a");
  const title = "The other ticked cases have no figure for this.";
  return h("td", figure(usual, column.unit), values.length < cases && h("small", { title }, `of ${values.length}`));
}

/** A figure without a value has bounds that are too wide to state it, so it is not compared either. */
function cell(row, { status, value, bounds, at, note }, { unit }, usual) {
  const open = (text) => (at == null ? text : h("a", { href: caseLink(row.case_id, at) }, text));
  const spread = range(bounds, unit) && h("small.bounds", range(bounds, unit));
  if (status === "absent") return h("td.note", { title: note }, "did not occur");
  if (value == null && (bounds || at != null)) return h("td.unsure", { title: note }, open("unsure"), spread);
  if (value == null) return h("td.note", { title: note }, "n/a");
  if (usual == null) return h("td", open(figure(value, unit)), spread);
  const [low, high] = bounds ?? [value, value];
  const tone = low > 1.5 * usual ? "longer" : high < usual / 2 ? "shorter" : "usual";
  const size = figure(Math.abs(value - usual), unit);
  const delta = /[1-9]/.test(size) ? `${value > usual ? "+" : "−"}${size}` : "±0";
  return h("td", open(figure(value, unit)), spread, h(`small.${tone}`, delta));
}
