// What is going on at the end of the evidence.

import { fill, h, swatch } from "../lib/dom.js";
import { length, name } from "../lib/format.js";

/** Dozens of actions can be unsure at once. */
const MOST_UNSURE = 2;

export function now(review) {
  const [phase, facts] = [h(".phase"), h("dl")];

  review.watch("feed evidence", () => {
    const { now: current, remaining, feed, case: item } = review.feed;
    const of = (...tasks) => current.filter(({ task }) => tasks.includes(task));
    const title = ({ task, label }) => review.lane(task, label)?.name ?? name(label);
    const mark = (each) => swatch(review.lane(each.task, each.label)?.colour ?? "gray", each.unsure);
    const chip = (each) => h(each.unsure ? "span.chip.unsure" : "span.chip", mark(each), title(each), each.unsure && "?");

    function row(heading, ...tasks) {
      const [sure, unsure] = [false, true].map((is) => of(...tasks).filter((each) => each.unsure === is));
      const more = unsure.length > MOST_UNSURE && h("span.note", `${unsure.length - MOST_UNSURE} more unsure`);
      const chips = [...sure, ...unsure.slice(0, MOST_UNSURE)].map(chip);
      const known = review.tasks.some(({ task }) => tasks.includes(task));
      return known && [h("dt", heading), h("dd", chips.length ? [chips, more] : h("span.note", "None found"))];
    }

    const phases = of("phase");
    const sure = phases.find((each) => !each.unsure);
    const unknown = item.duration ? "Phase not known" : "Nothing analysed yet";
    fill(
      phase,
      sure
        ? [h("h2", mark(sure), title(sure)), h("p.note", `${length(sure.so_far)} so far`)]
        : phases.length
          ? [h("h2.unsure", "Unsure of the phase"), h("p.note", phases.map(title).join(" or "))]
          : h("h2.unsure", feed === "ended" ? "The feed has ended" : unknown),
    );
    const forecast = remaining && [
      h("dt", "Remaining"),
      h(
        "dd",
        { title: "A forecast. Its range holds about nine times in ten." },
        `About ${length(remaining.value)}`,
        h("span.note", `${length(remaining.low)} to ${length(remaining.high)}`),
      ),
    ];
    fill(facts, item.duration > 0 && feed !== "ended" && [row("Instruments", "detection"), row("Actions", "event", "triplet"), forecast]);
  });
  return h("section.now", { ariaLabel: "Now" }, phase, facts);
}
