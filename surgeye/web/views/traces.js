// Every question that was asked, newest first.

import { api } from "../lib/api.js";
import { emptyState, h, setTitle } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { date, elapsed, name } from "../lib/format.js";
import { OUTCOMES, outcome } from "../lib/parts.js";

const PAGE = 50;

export async function tracesView({ query, signal }) {
  const status = query.get("status");
  const list = h("ul.rows");
  const more = h("button.more", { onclick: attempt(load) }, "Show more");
  const names = new Map((await api("/v1/cases", { signal })).map((item) => [item.id, item.name]));
  names.set("all", "All cases");

  async function load() {
    const page = new URLSearchParams({ limit: PAGE, offset: list.children.length, ...(status && { status }) });
    const traces = await api(`/v1/traces?${page}`, { signal });
    list.append(...traces.map((trace) => traceRow(trace, names.get(trace.case_id))));
    more.hidden = traces.length < PAGE;
  }

  await load();
  setTitle("Traces");
  const filter = (value) =>
    h(
      "a",
      { href: value ? `/traces?status=${value}` : "/traces", ariaCurrent: value === status ? "true" : null },
      name(value ?? "all"),
    );
  const none = status
    ? emptyState("trace", `No ${status} questions`, "Choose another status to see the rest.")
    : emptyState(
        "trace",
        "No questions yet",
        "Each question leaves a trace of every model call and query behind its answer.",
      );
  return h(
    ".page",
    h(
      "header.heading",
      h("h1", "Traces"),
      h("nav.segments", { ariaLabel: "Status" }, [null, ...Object.keys(OUTCOMES)].map(filter)),
    ),
    list.children.length ? list : none,
    more,
  );
}

const traceRow = (trace, caseName) =>
  h(
    "li.trace-row",
    h(".about", h("a.title", { href: `/traces/${trace.id}` }, trace.question), h("p", trace.answer.answer)),
    h("div", outcome(trace.status)),
    h(".about.origin", h("p", caseName), h("p", `${date(trace.created_at)} · ${elapsed(trace.seconds)}`)),
  );
