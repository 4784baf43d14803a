// The conversation beside the player.

import { api, problem, stream } from "../lib/api.js";
import { fill, h, icon, iconButton, onResize, toggle } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { clock } from "../lib/format.js";
import { latestId, newId, remembered, showConversations, turnsOf } from "./conversations.js";
import { modelStatus } from "./model.js";
import { turn } from "./turn.js";
import { dictation } from "./voice.js";

/** After a change of the evidence, the answers are checked once it has rested for so many milliseconds. */
const REST = 400;

/** Takes up the conversation in the address or else the case's last, or starts a new one with `opening`. */
export async function chat(review, opening) {
  const { signal } = review;
  const [pending, draft] = [remembered(review, "pending"), remembered(review, "draft")];
  const comparison = await api("/v1/comparison", { signal });
  const [turns, intro] = [h("ol.turns", { ariaLive: "polite" }), introduction(review, ask)];
  const log = h(".log", intro, turns);
  const field = h("textarea", {
    rows: 1,
    maxLength: 4000,
    placeholder: "Ask about this operation",
    ariaLabel: "Question",
    value: draft.get() ?? "",
    oninput: () => draft.set(field.value),
  });
  const send = h("button.primary.square", { ariaLabel: "Ask", title: "Ask" }, icon("send"));
  const stop = h("button.square", { type: "button", ariaLabel: "Stop", title: "Stop" }, icon("stop"));
  const compare = comparison.model && toggle(h("span", `Compare with ${comparison.model}`));
  const reopen = (id, isNew) => attempt(() => open((review.conversation = id), isNew))();
  const fresh = h("button.quiet", { onclick: () => (reopen(newId(), true), field.focus()) }, icon("plus"), "New");
  const listAll = attempt(() => showConversations(review, conversation, reopen));
  const earlier = iconButton("history", "Conversations", listAll);
  const toEnd = () => log.scrollTo({ top: log.scrollHeight });
  /** The turns that are answered, by the id of their trace. */
  const answered = new Map();
  let conversation;

  function update() {
    intro.hidden = turns.children.length > 0;
    fresh.hidden = !intro.hidden;
    fresh.disabled = earlier.disabled = send.hidden = send.disabled;
    stop.hidden = !send.disabled;
    toEnd();
  }

  async function open(id, isNew) {
    const traces = isNew ? [] : await turnsOf(review, id);
    const left = pending.get()?.conversation === id && pending.get();
    // Leaving the page stopped that question, unless its answer came just then.
    const isOpen = left && (traces.findLast(({ status }) => status !== "failed")?.id ?? null) === left.after;
    if (isOpen && traces.at(-1)?.status === "failed") traces.pop();
    conversation = id;
    answered.clear();
    fill(turns, traces.map(stored));
    update();
    if (isOpen) addTurn(left);
    else if (left) pending.set(null);
  }

  function stored({ id, question, at, answer, status, outdated }) {
    const shown = turn(review, question, at, choose);
    shown.answer({ ...answer, status, trace_id: id });
    shown.outdate(outdated);
    if (status !== "failed") answered.set(id, shown);
    return shown.element;
  }

  function ask(text, now = review.now) {
    const at = now === null ? undefined : Math.round(now * 1000) / 1000;
    if (text.trim()) addTurn({ text, at, compare: compare?.control.checked || undefined });
  }

  /** A reading keeps the "now" of its question, wherever the playhead has gone since. */
  function choose({ reading, query }, at) {
    addTurn({ text: reading, query, at: at ?? undefined });
  }

  async function addTurn(asked) {
    if (send.disabled) return;
    const shown = turn(review, asked.text, asked.at, choose);
    // The server ends a question, and any analysis for it, when its connection closes.
    const asking = new AbortController();
    stop.onclick = () => (asking.abort(new Error("You stopped this question.")), field.focus());
    send.disabled = true;
    review.conversation = conversation;
    pending.set({ ...asked, conversation, after: [...answered.keys()].at(-1) ?? null });
    turns.append(shown.element);
    update();
    try {
      const answer = await getAnswer(asked, shown, AbortSignal.any([signal, asking.signal]));
      pending.set(null);
      shown.answer(answer);
      answered.set(answer.trace_id, shown);
      review.refresh().catch(() => {}); // The question may have run perception.
    } catch (error) {
      // A reload breaks the connection too, and so does the end of a session.
      if (asking.signal.aborted || (!signal.aborted && error.status && error.status !== 401)) pending.set(null);
      shown.fail(error.message, () => addTurn(asked));
    }
    send.disabled = false;
    update();
  }

  function getAnswer({ text, query, at, compare }, shown, signal) {
    const context = { case_id: review.case.id, conversation_id: conversation, at };
    if (!query)
      return listen(stream("/v1/chat/stream", { json: { ...context, question: text, compare }, signal }), shown, toEnd);
    shown.doing("Reading the evidence");
    return api("/v1/query", { json: { ...context, query }, signal });
  }

  function onsubmit(event) {
    event.preventDefault();
    askDraft();
  }

  function askDraft(now) {
    if (send.disabled) return;
    ask(field.value.trim(), now);
    draft.set((field.value = ""));
  }

  async function checkAnswers() {
    for (const { id, outdated } of await turnsOf(review, conversation)) answered.get(id)?.outdate(outdated);
  }

  let [checked, timer] = [review.revision];
  review.watch("evidence", () => {
    if (checked === review.revision || review.case.status === "live") return; // A live answer keeps its "now".
    checked = review.revision;
    clearTimeout(timer);
    timer = setTimeout(() => answered.size && checkAnswers().catch(() => {}), REST);
  });
  field.onkeydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) onsubmit(event);
    if (event.key === "Escape") field.blur();
  };

  const known = !opening && (review.conversation ?? pending.get()?.conversation ?? (await latestId(review)));
  await open(known || newId(), !known);
  onResize(log, toEnd, signal);
  if (opening) ask(opening);
  const heard = ({ now }, isFinal) => isFinal && askDraft(now);
  const voice = dictation(review, { panel: "chat", label: "Hold to ask aloud", field, heard });
  const entry = [voice.status, h(".entry", field, voice.button, send, stop)];
  return {
    element: h(".chat", log, h("form.composer", { onsubmit }, modelStatus(signal), entry, nowSwitch(review), compare)),
    actions: h(".actions", fresh, earlier),
  };
}

function introduction(review, ask) {
  const offered = h(".suggestions");
  review.watch("evidence", () => {
    if (offered.textContent === review.suggestions.join("")) return;
    fill(
      offered,
      review.suggestions.map((question) => h("button.suggestion", { onclick: () => ask(question) }, question)),
    );
  });
  const promise = "Each answer cites the moments that it rests on. Where the evidence cannot tell, it says so.";
  return h(".intro", h("h3", "Ask in plain words"), h("p", promise), offered);
}

function nowSwitch(review) {
  const label = h("span");
  const control = toggle(label, {
    title: "Answer as if the recording ended at the playhead",
    checked: review.now !== null,
    onchange: ({ target }) => review.setNow(target.checked ? review.time : null),
  });
  const back = h("button.link", { type: "button", onclick: () => review.seek(review.now) }, "Go back there");
  review.watch("time", () => {
    const [now, time] = [clock(review.now ?? review.time), clock(review.time)];
    const text = now === time ? `Use the playhead (${now}) as “now”` : `“Now” stays at ${now}`;
    if (label.textContent !== text) label.textContent = text;
    back.hidden = now === time;
  });
  return h(".now-row", control, back);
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
