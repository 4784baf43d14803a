// Unsure places, and the order in which they are worth a reviewer's time.
// A place is {task, label, start, end}. One without a label is a stretch between phases, whichever they are.

import { overlapping, spanAt } from "../lib/spans.js";

/** Citations round their times to hundredths. */
export const ROUNDING = 0.011;
/** Up to so many seconds at the edge of an episode change little, however they are settled. */
const FRINGE = 2;

const worth = ([start, end, score]) => (end - start) * (score ?? 0.5);

/** The unsure time of a task with one label at a time, as unbroken [start, end, labels]. */
export function stretches(task) {
  const found = [];
  for (const [start, end, labels] of task.rivals) {
    const last = found.at(-1);
    if (last && start - last[1] < ROUNDING)
      found[found.length - 1] = [last[0], end, [...new Set([...last[2], ...labels])]];
    else found.push([start, end, labels]);
  }
  return found;
}

/** Where its phases change: at a moment, or somewhere from `first` to `last`, in which `others` may also lie. */
export function boundaries(task) {
  const unsure = stretches(task);
  const edges = new Set(task.lanes.flatMap((lane) => lane.episodes.flatMap((run) => run.slice(0, 2))));
  const sharp = [...edges].filter((time) => !spanAt(unsure, time, ROUNDING)).map((time) => [time, time, []]);
  const laneAt = (time) => task.lanes.find((lane) => spanAt(lane.episodes, time));
  return [...unsure, ...sharp]
    .map(([first, last, labels]) => {
      const [before, after] = [laneAt(first - ROUNDING), laneAt(last + ROUNDING)];
      const others = task.lanes.filter((lane) => labels.includes(lane.label) && lane !== before && lane !== after);
      return { first, last, before, after, others };
    })
    .filter(({ before, after }) => before || after);
}

export const boundaryAt = (task, time) =>
  boundaries(task).find(({ first, last }) => first - ROUNDING < time && time < last + ROUNDING);

/** Whether all that is open is when one phase gave way to the next. */
export const isHandover = (boundary) =>
  Boolean(boundary?.before && boundary.after && boundary.before !== boundary.after && !boundary.others.length);

export const placeCount = (task, lanes = task.lanes) =>
  task.exclusive ? stretches(task).length : lanes.reduce((sum, lane) => sum + lane.unsure.length, 0);

/**
 * Tasks go in the timeline's order, since rejecting an instrument also settles its actions. Within a task the long and
 * likely places come first. Fringes come after everything else.
 */
export function ranked(tasks, only) {
  const places = tasks.flatMap(({ task, exclusive, lanes }, order) =>
    exclusive
      ? stretches(tasks[order]).map(([start, end]) => ({ task, start, end, order, fringe: false, worth: end - start }))
      : (only ? [only] : lanes).flatMap((lane) =>
          lane.unsure.map((run) => {
            const [start, end] = run;
            const fringe =
              end - start <= FRINGE && overlapping(lane.episodes, start - ROUNDING, end + ROUNDING).length > 0;
            return { task, label: lane.label, start, end, order, fringe, worth: worth(run) };
          }),
        ),
  );
  return places.sort((a, b) => a.fringe - b.fringe || a.order - b.order || b.worth - a.worth || a.start - b.start);
}

/** What is still unsure in a place, as {lane, episode} with the best first. */
export function openIn(review, { task, label, start, end }) {
  const margin = Math.min(ROUNDING, (end - start) / 2);
  return (review.task(task)?.lanes ?? [])
    .filter((lane) => label === undefined || lane.label === label)
    .flatMap((lane) => overlapping(lane.unsure, start + margin, end - margin).map((episode) => ({ lane, episode })))
    .sort((a, b) => worth(b.episode) - worth(a.episode));
}
