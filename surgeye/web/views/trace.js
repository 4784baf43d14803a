// One answer, step by step.

import { api, casePath, save } from "../lib/api.js";
import { h, icon, setTitle } from "../lib/dom.js";
import { clock, counted, date, elapsed, name } from "../lib/format.js";
import { SERVED, citationText, hasFailed, likelihood, outcome, queryLine, readBack } from "../lib/parts.js";

export async function traceView({ id, signal }) {
  const trace = await api(`/v1/traces/${id}`, { signal });
  const item = trace.case_id === "all" ? { name: "All cases" } : await api(casePath(trace.case_id), { signal });
  const conversation = { conversation: trace.conversation_id, ...(trace.at != null && { now: trace.at }) };
  const address = item.id
    ? `/cases/${encodeURIComponent(item.id)}?${new URLSearchParams(conversation)}`
    : `/compare?${new URLSearchParams({ view: "ask", ...conversation })}`;
  const rest = `/conversations/${encodeURIComponent(trace.conversation_id)}`;
  const turns = item.id ? await api(casePath(item.id, rest), { signal }) : [];
  const isOutdated = turns.find((turn) => turn.id === trace.id)?.outdated;
  const sum = (key) => trace.steps.reduce((total, step) => total + (step[key] ?? 0), 0).toLocaleString("en");
  const count = (type) => trace.steps.filter((step) => step.type === type).length;
  const json = () =>
    save(new Blob([JSON.stringify(trace, null, 2)], { type: "application/json" }), `surgeye-trace-${trace.id}.json`);
  const download = h("button", { onclick: json }, icon("download"), "JSON");
  setTitle("Trace");
  return h(
    ".page.narrow",
    h("a.crumb", { href: address, title: "Open its conversation" }, icon("back"), h("span", item.name)),
    h(
      "header.heading",
      h("h1", trace.question),
      h(".actions", h("a.button", { href: address }, "Open conversation"), download),
    ),
    h(
      `.reply.${trace.status}`,
      isOutdated && h("p.outdated", "The evidence has changed since. Open the conversation to answer again."),
      outcome(trace.status),
      h("p.text", trace.answer.answer),
      citations(trace.answer.citations, address),
      queryLine(trace.answer.query),
    ),
    facts({
      Time: elapsed(trace.seconds),
      "Model calls": count("model"),
      Queries: count("query"),
      Tokens: `${sum("prompt_tokens")} in, ${sum("output_tokens")} out`,
      Now: trace.at == null ? "The end" : clock(trace.at),
      Asked: date(trace.created_at),
    }),
    h(
      "ol.steps",
      trace.steps.map((step) => stepCard(step, trace.seconds, address)),
    ),
  );
}

const facts = (entries) =>
  h(
    "dl.facts",
    Object.entries(entries).map(([term, value]) => h("div", h("dt", term), h("dd", String(value)))),
  );

function citations(cited = [], address) {
  const link = (each) =>
    h(
      each.unsure ? "a.citation.unsure" : "a.citation",
      { href: `${address}&t=${each.start}`, title: each.unsure ? `Unsure, from ${each.source}` : each.source },
      citationText(each),
    );
  const list = h(".citations", cited.map(link));
  return cited.length > 4
    ? h("details", h("summary", counted(cited.length, "citation")), list)
    : cited.length > 0 && list;
}

function stepCard(step, whole, address) {
  const [title, note, ...body] = (DETAILS[step.type] ?? everyField)(step, address);
  const share = (seconds) => `${(100 * seconds) / (whole || 1)}%`;
  const bar = h(".waterfall", h("i", { style: { left: share(step.start), width: share(step.seconds) } }));
  return h(
    `li.step.step-${step.type}${hasFailed(step) ? ".failed" : ""}`,
    h("header", h("h2", title), h("span.note", note), bar, h("time", elapsed(step.seconds))),
    body,
  );
}

const part = (title, ...content) => h(".part", h("h3", title), h("div", content));

/** A title, a note and the body, by the step's type. */
const DETAILS = {
  model: (step) => [
    "Model call",
    step.model,
    part("Prompt", h("details", h("summary", tokens(step.prompt_tokens, step.cached_tokens)), prompt(step.prompt))),
    part("Output", h("pre", pretty(step.output)), h("p.note", counted(step.output_tokens ?? 0, "token"))),
  ],
  query: (step, address) => [
    "Query",
    [SERVED[step.served], likelihood(step)].filter(Boolean).join(", "),
    part("Written", h("pre", step.query)),
    step.error ? part("Error", h("p.error", step.error)) : resultParts(step, address),
  ],
  read_back: (step) => ["Read back", "How likely each rival query makes the question", readBack(step).map(rival)],
};

function rival([query, score], place, [[, best]]) {
  const ratio = Number(Math.exp(best - score).toPrecision(2));
  const verdict = ratio > 1000 ? "Over 1,000 times less likely" : `${ratio.toLocaleString("en")} times less likely`;
  const note = `${place === 0 ? "The likeliest" : ratio === 1 ? "As likely" : verdict}, with a log-likelihood of ${score}`;
  return part(`Rival ${place + 1}`, h("pre", query), h("p.note", note));
}

function resultParts({ query, result }, address) {
  const [low, high] = result.bounds ?? [];
  const value = [JSON.stringify(result.value), result.unit, low !== high && `(from ${low} to ${high})`];
  return [
    result.query && result.query !== query && part("Evaluated", h("pre", result.query)),
    result.reading && part("Reading", h("p.text", result.reading)),
    part("Result", h("p.text", result.text), citations(result.citations, address)),
    part("Value", result.status === "answered" ? h("code", value.filter(Boolean).join(" ")) : outcome(result.status)),
  ];
}

/** For a step without a view of its own, which includes those that other releases stored. */
const everyField = ({ type, start, seconds, ...fields }) => [
  name(type),
  null,
  Object.entries(fields).map(([key, value]) =>
    part(name(key), value instanceof Object ? h("pre", pretty(value)) : h("p.text", String(value))),
  ),
];

const tokens = (all = 0, cached = 0) =>
  counted(all, "token") + (cached ? `, ${cached.toLocaleString("en")} of them cached` : "");

function prompt(sent) {
  if (!Array.isArray(sent)) return h("pre", pretty(sent ?? "None was recorded."));
  return sent.map(({ role, content, tool_calls: calls }) =>
    h("pre", h("b", `${role}\n`), pretty(content || calls || "")),
  );
}

function pretty(value) {
  try {
    return JSON.stringify(typeof value === "string" ? JSON.parse(value) : value, null, 2);
  } catch {
    return value;
  }
}
