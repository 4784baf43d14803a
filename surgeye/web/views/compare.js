// Many cases at once: their phases, a table, learning curves and questions.

import { emptyState, h, setTitle } from "../lib/dom.js";
import { name } from "../lib/format.js";
import { linkTo } from "../library/address.js";
import { askTab } from "../library/ask.js";
import { curvesTab } from "../library/curves.js";
import { phasesTab } from "../library/phases.js";
import { tableTab } from "../library/table.js";

const TABS = {
  "": ["Phases", phasesTab],
  table: ["Table", tableTab],
  curves: ["Learning curves", curvesTab],
  ask: ["Ask", askTab],
};

export async function compareView(context) {
  const { query } = context;
  const view = Object.hasOwn(TABS, query.get("view")) ? query.get("view") : "";
  const { reply, element } = await TABS[view][1](context).catch((error) => {
    if (error.status !== 422) throw error;
    const afresh = h("a.button", { href: linkTo(new URLSearchParams(), { view }) }, "Start afresh");
    return { element: emptyState("alert", "This address asks for what the cases lack", error.message, afresh) };
  });
  const procedures = reply?.procedures ?? [];
  // The address changes while the view is open, so a link is worked out as it is about to be followed.
  const link = (text, isCurrent, address) => {
    const renew = (event) => (event.currentTarget.href = address());
    return h(
      "a",
      { href: address(), ariaCurrent: isCurrent ? "true" : null, onpointerdown: renew, onclick: renew },
      text,
    );
  };
  const tab = ([key, [text]]) => link(text, key === view, () => linkTo(query, { view: key, page: null }));
  const procedure = (each) =>
    link(name(each), each === reply.procedure, () => linkTo(new URLSearchParams(), { view, procedure: each }));
  setTitle("Compare");
  return h(
    ".page.wide",
    h(
      "header.heading",
      h("h1", "Compare"),
      procedures.length > 0 && h("nav.segments", { ariaLabel: "Procedure" }, procedures.map(procedure)),
    ),
    h("nav.views", { ariaLabel: "View" }, Object.entries(TABS).map(tab)),
    reply && !procedures.length
      ? emptyState(
          "compare",
          "Nothing to compare yet",
          "Your own cases appear here once you have added them.",
          h("a.button", { href: "/" }, "Add a case"),
        )
      : element,
  );
}
