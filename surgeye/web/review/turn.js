// One question in the chat: its steps as they happen, and then its answer.

import { fill, h, icon } from "../lib/dom.js";
import { clock, counted, name, percent } from "../lib/format.js";
import { SERVED, hasFailed, likelihood, outcome, queryLine, readBack } from "../lib/parts.js";
import { citations } from "./citations.js";

/** `choose` gets the reading that was clicked, and this question's `at`. */
export function turn(review, question, at, choose) {
  const steps = h("ol.live");
  const doing = h("span", "Reading the question");
  const reply = h(".reply.pending", steps, h("p.doing", h("i.spinner"), doing));
  const element = h("li.turn", h("p.question", question, at != null && h("small", `now = ${clock(at)}`)), reply);
  const outdated = h(".outdated", { role: "status" });
  let again;
  const settle = (status, ...content) => {
    reply.className = `reply ${status}`;
    fill(reply, outdated, status !== "answered" && outcome(status), content);
  };
  return {
    element,
    doing(text) {
      doing.textContent = text;
    },
    step(step) {
      steps.append(h("li", icon(hasFailed(step) ? "close" : "check"), h("span", stepText(step))));
      doing.textContent = "Working";
    },
    model({ state }) {
      const waits = state === "preparing";
      doing.textContent = waits ? "Waiting for the language model to be set up" : "Reading the question";
    },
    progress(share) {
      doing.textContent = `Analysing the footage, ${percent(share)}`;
    },
    answer(answer) {
      const trace = h("a.trace-link", { href: `/traces/${answer.trace_id}` }, icon("trace"), "Trace");
      const history =
        steps.children.length > 0 && h("details", h("summary", counted(steps.children.length, "step")), steps);
      // An earlier release stored no query, so its question is asked again.
      again = () => choose({ reading: question, query: answer.query }, at);
      const elsewhere = `/compare?${new URLSearchParams({ view: "ask", ask: question })}`;
      settle(
        answer.status,
        answer.choices?.length ? readings(answer, (choice) => choose(choice, at)) : answerText(answer.answer),
        citations(review, answer.citations ?? []),
        answer.query === "other_cases()" && h("a.button", { href: elsewhere }, "Ask all cases"),
        queryLine(answer.query),
        h("footer", history, trace),
      );
      if (answer.comparison) element.append(comparison(answer.comparison));
    },
    outdate(isOutdated) {
      if (isOutdated === outdated.hasChildNodes()) return;
      const button = h("button", { onclick: again }, "Answer again");
      fill(outdated, isOutdated && [h("span", "The evidence has changed since."), button]);
    },
    fail(message, retry) {
      settle("failed", h("p.text", message), h("footer", h("button.link", { onclick: retry }, "Try again")));
    },
  };
}

/** The first sentence answers, and the rest qualifies it. */
function answerText(text) {
  const end = text.search(/(?<=[.?]\s+)(?=\p{Lu})/u);
  return end < 0 ? h("p.text", text) : h("p.text", text.slice(0, end), h("span.rest", text.slice(end)));
}

/** After its first line, the text lists what the buttons say. */
const readings = ({ answer, choices }, choose) => [
  h("p.text", answer.split("\n")[0]),
  h(
    ".choices",
    choices.map((choice) => h("button.choice", { title: choice.query, onclick: () => choose(choice) }, choice.reading)),
  ),
];

function stepText(step) {
  if (step.type === "model") return "Asked the language model";
  if (step.type === "read_back") return ["Read the rivals back. The best fit is ", h("code", readBack(step)[0][0])];
  if (step.type !== "query") return step.reason ?? name(step.type);
  const notes = [likelihood(step), step.error ?? SERVED[step.served].toLowerCase()];
  return [h("code", step.query), ` ${notes.filter(Boolean).join(", ")}`];
}

const comparison = ({ model, answer, error }) =>
  h(
    ".reply.comparison",
    h("header", h("b", model), h("span.badge.unclear", icon("alert"), "Not backed by evidence")),
    error ? h("p.error", error) : h("p.text", answer),
  );
