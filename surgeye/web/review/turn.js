// One question in the chat: its steps as they happen, and then its answer.

import { fill, h, icon, iconButton, swatch } from "../lib/dom.js";
import { clock, counted, name, percent } from "../lib/format.js";
import { SERVED, callText, citationText, outcome } from "../lib/parts.js";
import { showClip } from "./exports.js";

const CITATIONS_AT_FIRST = 4;

export function turn(review, question, at) {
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
    step(step) {
      const failed = step.error || step.passed === false || step.type === "error";
      steps.append(h("li", icon(failed ? "close" : "check"), h("span", stepText(step))));
      doing.textContent = step.type === "verify" && step.passed ? "Reading the evidence" : "Working";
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
        answerText(answer.answer),
        citations(review, answer.citations ?? []),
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

function stepText(step) {
  if (step.type === "model") return "Asked the language model";
  if (step.type === "skill") return [h("code", callText(step)), ` ${step.error ?? SERVED[step.served].toLowerCase()}`];
  if (step.type === "verify") return step.passed ? "Passed the verifier" : `Rejected: ${step.reason}`;
  return step.reason;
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
