// One answer, step by step.

import { api, casePath, save } from "../lib/api.js";
import { h, icon, setTitle } from "../lib/dom.js";
import { clock, counted, date, elapsed, name } from "../lib/format.js";
import { SERVED, callText, citationText, outcome } from "../lib/parts.js";

export async function traceView({ id, signal }) {
  const trace = await api(`/v1/traces/${id}`, { signal });
  const item = await api(casePath(trace.case_id), { signal });
  const address = `/cases/${encodeURIComponent(item.id)}`;
  const sum = (key) => trace.steps.reduce((total, step) => total + (step[key] ?? 0), 0).toLocaleString("en");
  const count = (type) => trace.steps.filter((step) => step.type === type).length;
  const json = () =>
    save(new Blob([JSON.stringify(trace, null, 2)], { type: "application/json" }), `surgeye-trace-${trace.id}.json`);
  setTitle("Trace");
  return h(
    ".page.narrow",
    h("a.crumb", { href: address }, icon("back"), h("span", item.name)),
    h("header.heading", h("h1", trace.question), h("button", { onclick: json }, icon("download"), "JSON")),
    h(
      `.reply.${trace.status}`,
      outcome(trace.status),
      h("p.text", trace.answer.answer),
      citations(trace.answer.citations, address),
    ),
    facts({
      Time: elapsed(trace.seconds),
      "Model calls": count("model"),
      "Skill calls": count("skill"),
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
    h("a.citation", { href: `${address}?t=${each.start}`, title: each.source }, citationText(each));
  const list = h(".citations", cited.map(link));
  return cited.length > 4
    ? h("details", h("summary", counted(cited.length, "citation")), list)
    : cited.length > 0 && list;
}

function stepCard(step, whole, address) {
  const [title, note, ...body] = (DETAILS[step.type] ?? DETAILS.other)(step, address);
  const failed = step.type === "error" || step.error || step.passed === false;
  const share = (seconds) => `${(100 * seconds) / (whole || 1)}%`;
  const bar = h(".waterfall", h("i", { style: { left: share(step.start), width: share(step.seconds) } }));
  return h(
    `li.step.step-${step.type}${failed ? ".failed" : ""}`,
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
  skill: (step, address) => [
    "Skill call",
    SERVED[step.served],
    part("Arguments", h("pre", callText(step))),
    step.error && part("Error", h("p.error", step.error)),
    step.result &&
      part(
        "Observation",
        h("p.text", [step.result.text, ...step.result.caveats].join(" ")),
        citations(step.result.citations, address),
      ),
    step.result &&
      part(
        "Value",
        step.result.status === "answered"
          ? h("code", `${JSON.stringify(step.result.value)} ${step.result.unit ?? ""}`)
          : outcome(step.result.status),
      ),
  ],
  verify: (step) => ["Verifier", step.passed ? "Passed" : "Rejected", part("Verdict", h("p", step.reason))],
  other: (step) => [name(step.type), null, part("Reason", h("p", step.reason))],
};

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
