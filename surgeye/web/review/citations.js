// An answer's citations. Those that are unsure are places to look, which can be settled where they stand.

import { fill, h, icon, iconButton, swatch } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { counted, name } from "../lib/format.js";
import { citationText } from "../lib/parts.js";
import { overlapping } from "../lib/spans.js";
import { correct } from "./corrections.js";
import { showClip } from "./exports.js";
import { ROUNDING, openIn } from "./places.js";
import { revealPlayer } from "./player.js";

const AT_FIRST = 4;

export function citations(review, cited) {
  const [sure, unsure] = [cited.filter((each) => !each.unsure), cited.filter((each) => each.unsure)];
  // The answer names the label, so a list of one label's episodes need not.
  const alike = cited.length > 1 && cited.every((each) => each.label === cited[0].label);
  const link = (each, onclick, mark) => {
    const lane = review.lane(each.task, each.label);
    const show = () => {
      onclick();
      revealPlayer();
    };
    return h(
      "button.citation",
      { title: `${name(each.label)}${each.unsure ? ", unsure" : ""}, from ${each.source}`, onclick: show },
      swatch(lane?.colour ?? "gray", each.unsure),
      citationText(each, alike ? "" : lane?.name),
      mark,
    );
  };
  return [
    sure.length > 0 && shortList(sure.map((each) => finding(review, each, link))),
    unsure.length > 0 && placesToLook(review, unsure, link),
  ];
}

function shortList(chips) {
  const list = h(".citations");
  const shown = chips.length > AT_FIRST + 1 ? AT_FIRST : chips.length;
  const more = h("button.link", { onclick: () => fill(list, chips) }, `${chips.length - shown} more`);
  return fill(list, chips.slice(0, shown), shown < chips.length && more);
}

function follow(review, { task, label, start }) {
  review.seek(start, { aside: true });
  review.select(task, label, start + ROUNDING);
}

const finding = (review, each, link) =>
  h(
    ".cited",
    link(each, () => follow(review, each), each.source.startsWith("correction:") && icon("edit")),
    review.case.width && iconButton("clip", "Cut a clip of this", () => showClip(review, each.start, each.end)),
  );

function placesToLook(review, places, link) {
  const chips = places.map(() => h("div"));
  const heading = h("span.note");
  const step = h("button.link", { onclick: () => review.round.start(places) }, "Step through");
  const states = [];

  review.watch("evidence", () => {
    places.forEach((place, index) => {
      const state = stateOf(review, place);
      if (state === states[index]) return; // Its buttons keep the focus.
      states[index] = state;
      const isOpen = state === "open";
      const onclick = () => (isOpen ? review.round.start(places, index) : follow(review, place));
      chips[index].className = `cited ${isOpen ? "unsure" : state}`;
      fill(
        chips[index],
        link({ ...place, unsure: isOpen }, onclick, !isOpen && h("small", state)),
        isOpen && rulings(review, place),
      );
    });
    const open = states.filter((state) => state === "open").length;
    heading.textContent = open ? counted(open, "unsure place") : "These places are settled";
    step.hidden = !open;
  });
  return h(".places", h("header", heading, step), shortList(chips));
}

function stateOf(review, place) {
  if (openIn(review, place).length) return "open";
  const episodes = review.lane(place.task, place.label)?.episodes ?? [];
  return overlapping(episodes, place.start + ROUNDING, place.end - ROUNDING).length ? "present" : "absent";
}

function rulings(review, place) {
  const rule = (kind) =>
    attempt(() => {
      const [from, to] = openIn(review, place)[0].episode;
      const [start, end] = [Math.max(from, place.start - ROUNDING), Math.min(to, place.end + ROUNDING)];
      return correct(review, { kind, task: place.task, label: place.label, start, end });
    });
  return [iconButton("check", "Confirm", rule("confirmation")), iconButton("close", "Reject", rule("rejection"))];
}
