// Questions about all cases. An answer lists the cases that it rests on, and apart from them those that it does not.

import { api, stream } from "../lib/api.js";
import { fill, h, icon, toggle } from "../lib/dom.js";
import { clock, counted } from "../lib/format.js";
import { outcome, queryLine } from "../lib/parts.js";
import { modelStatus } from "../review/model.js";
import { caseLink, remember } from "./address.js";
import { reelLink } from "./controls.js";
import { figure, range, sorted } from "./values.js";

const SUGGESTIONS = [
  "Which operation was the longest?",
  "Which cases used the bipolar in Calot's dissection?",
  "What is the median idle time for each surgeon?",
];
const SHOWN = 200;
const APART = { unavailable: "Cannot tell", absent: "Did not occur", left_out: "Left out" };

export async function askTab({ query, signal }) {
  const turns = h("ol.asked");
  const field = h("input", {
    ariaLabel: "Question",
    placeholder: "Ask about all cases",
    maxLength: 2000,
    required: true,
  });
  const isQuery = toggle("It is a query, and needs no language model", {});
  const send = h("button.primary", icon("send"), "Ask");
  const offers = h(
    ".suggestions",
    SUGGESTIONS.map((text) => h("button.suggestion", { onclick: () => ask(text) }, text)),
  );

  /** With an `expression`, no model is asked. */
  async function ask(question, expression) {
    if (send.disabled) return;
    const reply = show(question);
    const doing = h("span", "Working");
    const json = { case_id: "all", conversation_id: query.get("conversation") };
    fill(reply, h("p.doing", h("i.spinner"), doing));
    send.disabled = true;
    try {
      const answer = expression
        ? await api("/v1/query", { json: { ...json, query: expression }, signal })
        : await streamed({ ...json, question }, signal, doing);
      remember(query, { conversation: answer.conversation_id });
      settle(reply, answer, question, ask);
    } catch (error) {
      reply.className = "reply failed";
      const again = h("button.link", { onclick: () => ask(question, expression) }, "Try again");
      fill(reply, outcome("failed"), h("p.text", error.message), h("footer", again));
    } finally {
      send.disabled = false;
    }
  }

  function show(question) {
    const reply = h(".reply.pending");
    turns.prepend(h("li", h("h2.text", question), reply));
    offers.hidden = true;
    return reply;
  }

  function onsubmit(event) {
    event.preventDefault();
    const text = field.value.trim();
    if (!text || send.disabled) return;
    ask(text, isQuery.querySelector("input").checked && text);
    field.value = "";
  }

  const earlier = query.has("conversation") ? await api("/v1/traces?case_id=all&limit=1000", { signal }) : [];
  for (const trace of earlier.filter((each) => each.conversation_id === query.get("conversation")).reverse()) {
    settle(show(trace.question), { ...trace.answer, status: trace.status, trace_id: trace.id }, trace.question, ask);
  }
  const waiting = query.get("ask");
  if (waiting) (remember(query, { ask: null }), ask(waiting));
  return { element: [h("form.asking", { onsubmit }, field, send), isQuery, modelStatus(signal), offers, turns] };
}

async function streamed(json, signal, doing) {
  for await (const [kind, data] of stream("/v1/chat/stream", { json, signal })) {
    if (kind === "answer") return data;
    if (kind === "error") throw new Error(data.detail);
    if (kind === "model") doing.textContent = data.state === "preparing" ? "Waiting for the language model" : "Working";
  }
  throw new Error("The connection ended before the answer came.");
}

function settle(reply, answer, question, ask) {
  const { status, choices = [], table, groups } = answer;
  const choice = ({ reading, query }) =>
    h("button.choice", { title: query, onclick: () => ask(reading, query) }, reading);
  const isStored = table === undefined && answer.query;
  reply.className = `reply ${status}`;
  fill(
    reply,
    status !== "answered" && outcome(status),
    h("p.text", choices.length ? answer.answer.split("\n")[0] : answer.answer),
    choices.length > 0 && h(".choices", choices.map(choice)),
    groups && h("ul.found", groups.map(groupItem)),
    table && cases(answer),
    queryLine(answer.query),
    h(
      "footer",
      isStored && h("button.link", { onclick: () => ask(question, answer.query) }, "Answer again, with its cases"),
      h("a.trace-link", { href: `/traces/${answer.trace_id}` }, icon("trace"), "Trace"),
    ),
  );
}

const groupItem = ({ name, cases: count, value, unit }) =>
  h("li", h("div", h("span.title", name), h("b", figure(value, unit)), h("span.note", counted(count, "case"))));

function cases({ table, value, groups, query }) {
  const named = new Set(groups ? [] : [value].flat());
  const known = table.filter((row) => row.status === "answered");
  const ordered = sorted(
    known,
    (row) => (typeof row.value === "number" ? row.value : null),
    !query.startsWith("lowest"),
  );
  const leads = (row) => named.has(row.name) && row.value !== false;
  const found = known.some(leads) ? ordered.filter(leads) : groups ? [] : ordered.filter((row) => row.value !== false);
  const rest = new Set(known).difference(new Set(found));
  const lists = [
    [found.length ? "The other cases" : "The cases", ordered.filter((row) => rest.has(row))],
    ...Object.entries(APART).map(([status, text]) => [text, table.filter((row) => row.status === status)]),
  ];
  return [
    found.length > 0 && [list(found), h("div", reelLink(found.map((row) => row.case_id)))],
    lists.map(([text, rows]) => rows.length > 0 && h("details", h("summary", `${text} (${rows.length})`), list(rows))),
  ];
}

function list(rows) {
  const item = (row) => {
    const said = row.value != null && row.value !== true && h("b", figure(row.value, row.unit));
    const note = [row.group, range(row.bounds, row.unit), row.note, row.at != null && `at ${clock(row.at)}`];
    const parts = [h("span.title", row.name), said, h("span.note", note.filter(Boolean).join(" · "))];
    return h("li", h("a", { href: caseLink(row.case_id, row.at), title: row.name }, parts));
  };
  return h(
    "ul.found",
    rows.slice(0, SHOWN).map(item),
    rows.length > SHOWN && h("li.note", `and ${rows.length - SHOWN} more`),
  );
}
