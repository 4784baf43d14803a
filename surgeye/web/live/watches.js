// Pinning a yes-or-no question, and how each pinned one stands.

import { api } from "../lib/api.js";
import { fill, h, icon, iconButton } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { clock } from "../lib/format.js";

const VALUES = { true: ["answered", "Yes"], false: ["no", "No"], null: ["unavailable", "Unknown"] };
const SHOWN_MARKS = 3;

export function watches(review) {
  const list = h("ul");
  const field = h("input", { maxLength: 2000, placeholder: "Is the clipper in view now?", ariaLabel: "Watch for" });
  const rows = new Map();

  /** Words become a query as any question's do. The list then shows how they were read. */
  async function queryOf(text) {
    if (/^[^\s(]*\(|^not /.test(text)) return text;
    const answer = await api("/v1/chat", { json: { case_id: review.case.id, question: text }, signal: review.signal });
    if (!answer.query) throw new Error("It is not clear what to watch for. Ask it as one yes-or-no question.");
    return answer.query;
  }

  const onsubmit = attempt(async () => {
    if (!field.value.trim()) return field.focus();
    await api(review.path("/watches"), { json: { query: await queryOf(field.value.trim()) } });
    field.value = "";
  });

  /** A row is rebuilt only when it changes, so that its buttons keep focus and clicks. */
  function rowOf(watch) {
    const version = JSON.stringify([watch.value, watch.marks]);
    if (rows.get(watch.id)?.version !== version) rows.set(watch.id, { version, row: row(review, watch) });
    rows.get(watch.id).row.querySelector(".badge").title = watch.text;
    return rows.get(watch.id).row;
  }

  review.watch("feed", () => {
    const next = review.feed.watches.map(rowOf);
    if (next.length !== list.children.length || next.some((each, index) => each !== list.children[index]))
      fill(list, next);
  });
  return h(
    "section.watches",
    h("header", h("h3", "Watches"), h("span.note", "Bookmarks for review, not alarms")),
    list,
    h("form", { onsubmit }, field, h("button", icon("plus"), "Watch")),
  );
}

function row(review, { id, query, reading, value, marks }) {
  const [kind, word] = VALUES[value];
  const remove = attempt(() => api(review.path(`/watches/${id}`), { method: "DELETE" }));
  const mark = (time) => h("button.link", { onclick: () => review.seek(time, { aside: true }) }, clock(time));
  const earlier = marks.length > SHOWN_MARKS && h("span", `${marks.length - SHOWN_MARKS} earlier`);
  return h(
    "li",
    h(`span.badge.${kind}`, word),
    h(".about", h("span", { title: query }, reading), h("p.marks", earlier, marks.slice(-SHOWN_MARKS).map(mark))),
    iconButton("close", "Remove this watch", remove),
  );
}
