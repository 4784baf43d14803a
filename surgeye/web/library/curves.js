// Learning curves: a measure for each surgeon, case after case, against the whole group.

import { emptyState, fill, h, onResize, swatch } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { counted, name } from "../lib/format.js";
import { remember } from "./address.js";
import { chart, styleOf } from "./chart.js";
import { downloads, measurePicker, select } from "./controls.js";
import { caseTitle } from "./grid.js";
import { fetched, selection } from "./selection.js";
import { figure } from "./values.js";

const parameters = (query) =>
  selection(query, [
    ["measure", query.get("curve")],
    ["by", query.get("by")],
  ]);

export const curvesTab = (context) =>
  fetched(
    context,
    (query) => `/v1/cohort/curves?${parameters(query)}`,
    (found, update) => curves(context, found, update),
  );

function curves({ query, signal }, found, update) {
  const { measure, quartiles } = found;
  const [canvas, legend, caption] = [h(".canvas"), h("ul.legend"), h("p.note")];
  const offered = [...found.offered, ...(found.offered.some((each) => each.query === measure.query) ? [] : [measure])];
  const said = (value) => figure(value, measure.unit);

  function draw() {
    const [isCusum, only] = [query.get("show") === "cusum", query.get("only")];
    const isByDate = found.is_dated && query.get("along") === "date";
    if (!quartiles || !canvas.clientWidth) return;
    fill(canvas, chart(found, { width: canvas.clientWidth, isByDate, isCusum, only }));
    for (const button of legend.querySelectorAll("button")) button.ariaPressed = String(button.value === only);
    fill(
      caption,
      isCusum
        ? `Each case adds its difference from the group's mean, ${said(found.mean)}. A curve climbs while cases are above that, and turns where they fall below it.`
        : `The line is the group's median, ${said(quartiles[1])}, and the band runs between its quartiles, ${said(quartiles[0])} and ${said(quartiles[2])}.`,
      " Each point opens its case.",
    );
  }

  function choice(label, key, options) {
    const mark = () => buttons.forEach((each) => (each.ariaPressed = String(each.value === (query.get(key) ?? ""))));
    const buttons = Object.entries(options).map(([value, text]) =>
      h("button", { value, onclick: () => (remember(query, { [key]: value }), mark(), draw()) }, text),
    );
    mark();
    return h(".segments", { role: "group", ariaLabel: label }, buttons);
  }

  function entry(curve, index) {
    const onclick = () => (remember(query, { only: query.get("only") !== curve.name && curve.name }), draw());
    const text = `${curve.name} (${curve.points.length})`;
    return h("li", h("button.quiet", { value: curve.name, onclick }, swatch(styleOf(index).colour), text));
  }

  fill(legend, found.curves.map(entry));
  onResize(canvas, () => requestAnimationFrame(draw), signal);
  const groups = Object.keys(found.filters).filter((key) => found.details.includes(key));
  const curveFor = [
    ...(found.by ? [] : [["", "One curve"]]),
    ...groups.map((key) => [key, `By ${name(key).toLowerCase()}`]),
  ];
  return [
    h(
      ".choosers",
      measurePicker(
        "Measure",
        offered.filter((each) => each.is_number),
        measure.query,
        (text) => update({ curve: text }),
      ),
      groups.length > 0 &&
        select("A curve for each", curveFor, found.by ?? "", (key) => attempt(() => update({ by: key, only: null }))()),
      found.is_dated && choice("Along", "along", { "": "Case number", date: "Date" }),
      choice("Show", "show", { "": "Values", cusum: "CUSUM" }),
      quartiles &&
        h(
          ".end",
          downloads((format) => `/v1/cohort/curves.${format}?${parameters(query)}`),
        ),
    ),
    quartiles
      ? h("section.panel.curves", h("header", h("h2", measure.title), legend), canvas, caption)
      : emptyState("compare", "No case has this figure", "Choose another measure, or see below why each has none."),
    quartiles && !(found.by && found.is_dated) && h("p.note.apart", hint(found)),
    found.unplotted.length > 0 &&
      h(
        "details.apart",
        { open: !quartiles },
        h("summary", `${counted(found.unplotted.length, "case")} without a point`),
        h(
          "ul.reasons",
          found.unplotted.slice(0, 200).map((each) => h("li", caseTitle(each), h("span.note", each.note))),
        ),
      ),
  ];
}

const hint = ({ by, is_dated: isDated }) => [
  !isDated && "No case has a date, so they are in the order in which they were added. ",
  !by && "No case has a surgeon, so there is one curve. ",
  "Set these on the ",
  h("a", { href: "/" }, "Cases page"),
  ".",
];
