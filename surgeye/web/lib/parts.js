// Small pieces that several views show.

import { h, icon } from "./dom.js";
import { name, percent, span, unsureBetween } from "./format.js";
import { GAPS, lanesOf } from "./spans.js";

export const OUTCOMES = {
  answered: ["check", "Answered"],
  unavailable: ["unavailable", "Evidence unavailable"],
  unclear: ["question", "Unclear"],
  failed: ["alert", "Failed"],
};

export const outcome = (status) => h(`span.badge.${status}`, icon(OUTCOMES[status][0]), OUTCOMES[status][1]);

export const isRunning = (item) => ["live", "queued", "analyzing"].includes(item.status);

export const meter = (text, share) =>
  h(
    "label.meter",
    h("span", text, share != null && ` ${percent(share)}`),
    h("progress", share != null && { value: share }),
  );

export const liveBadge = () => h("span.on-air.receiving", "Live");

export function analysisMeter({ status, progress }) {
  if (status === "live") return liveBadge();
  return status === "queued" ? meter("Queued") : meter("Analysing", progress);
}

/** A case's phases as one bar, `scale` seconds wide. */
export function ribbon(phases, scale, { colourOf = (lane) => lane.colour, href } = {}) {
  const piece = (selector, text, [start, end], style, link) =>
    h(selector, {
      title: `${text}, ${span(start, end)}`,
      style: { left: `${(100 * start) / scale}%`, width: `${(100 * (end - start)) / scale}%`, ...style },
      ...link,
    });
  const episodes = phases.lanes.flatMap((lane) =>
    lane.episodes.map((run) =>
      piece(
        href ? "a" : "i",
        lane.name,
        run,
        { background: colourOf(lane) },
        href && { href: href(run[0]), tabIndex: -1 },
      ),
    ),
  );
  const unsure = phases.rivals.map((run) => {
    const lanes = lanesOf(phases, run[2]);
    const bands = lanes.map((lane, index) => `${colourOf(lane)}66 0 ${(100 * (index + 1)) / lanes.length}%`);
    const link = href && { href: href(run[0]), tabIndex: -1 };
    return piece(
      `${href ? "a" : "i"}.unsure`,
      unsureBetween(lanes),
      run,
      { background: `linear-gradient(${bands})` },
      link,
    );
  });
  const gaps = Object.entries(GAPS).flatMap(([gap, text]) =>
    phases[gap].map((run) => piece(`i.gap-${gap}`, text, run)),
  );
  return h(".ribbon", episodes, unsure, gaps);
}

/** The expression behind an answer. Answers that an older release stored have none. */
export const queryLine = (query) => query && h("code.query", { title: "The query that was evaluated" }, query);

export const hasFailed = (step) => step.type === "error" || Boolean(step.error);

/** Empty unless the model weighed this query against others. */
export const likelihood = ({ probability }) =>
  probability < 1 ? `${probability < 0.01 ? "under 1%" : `${Math.round(100 * probability)}%`} likely` : "";

/** The queries of a `read_back` step as [query, log-likelihood], with the one that best fits the question first. */
export const readBack = (step) => Object.entries(step.likelihoods).sort((a, b) => b[1] - a[1]);

export const citationText = (cited, text = name(cited.label)) => [
  h("b", span(cited.start, cited.end)),
  text && h("span", cited.unsure ? `${text}?` : text),
];

export const SERVED = { memory: "From memory", perception: "Ran perception", partial: "Partly analysed" };
