// One question in the chat: its steps as they happen, and then its answer.

import { fill, h, icon, iconButton, swatch } from "../lib/dom.js";
import { clock, counted, name, percent } from "../lib/format.js";
import { SERVED, citationText, hasFailed, likelihood, outcome, queryLine } from "../lib/parts.js";
import { showClip } from "./exports.js";

const CITATIONS_AT_FIRST = 4;

/** `choose` gets the reading that was clicked, and this question's `at`. */
export function turn(review, question, at, choose) {
  const steps = h("ol.live");
  const doing = h("span", "Reading the question");
  const reply = h(".reply.pending", steps, h("p.doing", h("i.spinner"), doing));
  const element = h("li.turn", h("p.question", question, at != null && h("small", `now = ${clock(at)}`)), reply);
  const settle = (status, ...content) => {
    reply.className = `reply ${status}`;
    fill(reply, status !== "answered" && outcome(status), content);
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
      settle(
        answer.status,
        answer.choices?.length ? readings(answer, (choice) => choose(choice, at)) : answerText(answer.answer),
        citations(review, answer.citations ?? []),
        queryLine(answer.query),
        h("footer", history, trace),
      );
      if (answer.comparison) element.append(comparison(answer.comparison));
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
  if (step.type !== "query") return step.reason ?? name(step.type);
  const notes = [likelihood(step), step.error ?? SERVED[step.served].toLowerCase()];
  return [h("code", step.query), ` ${notes.filter(Boolean).join(", ")}`];
}

function citations(review, cited) {
  const list = h(".citations");
  const follow = ({ task, label, start }) => {
    review.seek(start);
    review.select(task, label, start);
    document.querySelector(".player").scrollIntoView({ block: "nearest", behavior: "smooth" });
  };
  const lane = (each) => review.lane(each.task, each.label);
  // The answer names the label, so a list of one label's episodes need not.
  const alike = cited.length > 1 && cited.every((each) => each.label === cited[0].label);
  const chip = (each) =>
    h(
      ".cited",
      h(
        "button.citation",
        { title: `${name(each.label)}, from ${each.source}`, onclick: () => follow(each) },
        swatch(lane(each)?.colour ?? "gray"),
        citationText(each, alike ? "" : lane(each)?.name),
        each.source.startsWith("correction:") && icon("edit"),
      ),
      review.case.width && iconButton("clip", "Cut a clip of this", () => showClip(review, each.start, each.end)),
    );
  const shown = cited.length > CITATIONS_AT_FIRST + 1 ? CITATIONS_AT_FIRST : cited.length;
  const more = h("button.link", { onclick: () => fill(list, cited.map(chip)) }, `${cited.length - shown} more`);
  return cited.length > 0 && fill(list, cited.slice(0, shown).map(chip), shown < cited.length && more);
}

const comparison = ({ model, answer, error }) =>
  h(
    ".reply.comparison",
    h("header", h("b", model), h("span.badge.unclear", icon("alert"), "Not backed by evidence")),
    error ? h("p.error", error) : h("p.text", answer),
  );
