// The conversation beside the player.

import { api, problem, stream } from "../lib/api.js";
import { fill, h, icon, onResize, toggle } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { modelStatus } from "./model.js";
import { turn } from "./turn.js";

/** Takes up the case's last conversation, or starts a new one with `opening`. */
export async function chat(review, opening) {
  const { signal } = review;
  const [traces, comparison] = await Promise.all([
    opening ? [] : api(`/v1/traces?${new URLSearchParams({ case_id: review.case.id, limit: 30 })}`, { signal }),
    api("/v1/comparison", { signal }),
  ]);
  let conversation = traces[0]?.conversation_id;
  const [turns, intro, offered] = [h("ol.turns", { ariaLive: "polite" }), h(".intro"), h(".suggestions")];
  const log = h(".log", intro, turns);
  const field = h("textarea", {
    rows: 1,
    maxLength: 4000,
    placeholder: "Ask about this operation",
    ariaLabel: "Question",
  });
  const send = h("button.primary.square", { ariaLabel: "Ask", title: "Ask" }, icon("send"));
  const stop = h("button.square", { type: "button", ariaLabel: "Stop", title: "Stop" }, icon("stop"));
  const now = h("span");
  const atPlayhead = toggle(now, { title: "Answer as if the recording ended at the playhead" });
  const compare = comparison.model && toggle(h("span", `Compare with ${comparison.model}`));
  const fresh = h(
    "button.quiet",
    { onclick: () => ((conversation = undefined), fill(turns), update(), field.focus()) },
    icon("plus"),
    "New",
  );
  const toEnd = () => log.scrollTo({ top: log.scrollHeight });

  function update() {
    intro.hidden = turns.children.length > 0;
    fresh.hidden = !intro.hidden;
    fresh.disabled = send.hidden = send.disabled;
    stop.hidden = !send.disabled;
  }

  function ask(question, at = atPlayhead.control.checked ? Math.round(review.time * 1000) / 1000 : undefined) {
    if (!question.trim()) return;
    addTurn(question, at, (context, shown, signal) => {
      const json = { ...context, question, ...(compare?.control.checked && { compare: true }) };
      return listen(stream("/v1/chat/stream", { json, signal }), shown, toEnd);
    });
  }

  /** A reading keeps the "now" of its question, wherever the playhead has gone since. */
  function choose({ reading, query }, at) {
    addTurn(reading, at, (context, shown, signal) => {
      shown.doing("Reading the evidence");
      return api("/v1/query", { json: { ...context, query }, signal });
    });
  }

  async function addTurn(text, at, getAnswer) {
    if (send.disabled) return;
    const shown = turn(review, text, at, choose);
    // The server ends a question, and any analysis for it, when its connection closes.
    const asking = new AbortController();
    stop.onclick = () => (asking.abort(new Error("You stopped this question.")), field.focus());
    send.disabled = true;
    turns.append(shown.element);
    update();
    toEnd();
    try {
      const context = { case_id: review.case.id, conversation_id: conversation, at };
      const answer = await getAnswer(context, shown, AbortSignal.any([signal, asking.signal]));
      conversation = answer.conversation_id;
      shown.answer(answer);
      // The question may have run perception.
      if (review.case.status !== "ready") review.refresh().catch(() => {});
    } catch (error) {
      shown.fail(error.message, () => addTurn(text, at, getAnswer));
    }
    send.disabled = false;
    update();
    toEnd();
  }

  function onsubmit(event) {
    event.preventDefault();
    if (send.disabled) return;
    ask(field.value.trim());
    field.value = "";
  }

  field.onkeydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) onsubmit(event);
    if (event.key === "Escape") field.blur();
  };
  review.watch("time", () => {
    const text = `Use the playhead (${clock(review.time)}) as “now”`;
    if (now.textContent !== text) now.textContent = text;
  });
  review.watch("evidence", () => {
    if (offered.textContent === review.suggestions.join("")) return;
    fill(
      offered,
      review.suggestions.map((question) => h("button.suggestion", { onclick: () => ask(question) }, question)),
    );
  });
  fill(
    intro,
    h("h3", "Ask in plain words"),
    h("p", "Each answer cites the moments that it rests on. Where the evidence cannot tell, it says so."),
    offered,
  );

  for (const trace of traces.filter((each) => each.conversation_id === conversation).reverse()) {
    const shown = turn(review, trace.question, trace.at, choose);
    shown.answer({ ...trace.answer, status: trace.status, trace_id: trace.id });
    turns.append(shown.element);
  }
  update();
  onResize(log, toEnd, signal);
  if (opening) ask(opening);
  return h(
    "aside.chat",
    { ariaLabel: "Chat" },
    h("header", h("h2", "Chat"), fresh),
    log,
    h("form.composer", { onsubmit }, modelStatus(signal), h(".entry", field, send, stop), atPlayhead, compare),
  );
}

async function listen(events, shown, grew) {
  for await (const [name, data] of events) {
    if (name === "answer") return data;
    if (name === "error") throw problem(data.status, data);
    shown[name]?.(data);
    grew();
  }
  throw new Error("The connection ended before the answer came.");
}
