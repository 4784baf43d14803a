// What can be dragged on the timeline: any boundary between phases, and either end of the selected episode.
// A handle lies from `first` to `last`, can go as far as its `limits`, and is saved by `move`.

import { moveBoundary, resize } from "./corrections.js";
import { boundaries, isHandover } from "./places.js";

export function handleAt(review, row, time, reach) {
  const distance = ({ first, last }) => Math.max(first - time, time - last, 0);
  const handles = row.task.exclusive ? ofStages(review, row.task) : ofSelection(review, row.lane);
  return handles.filter((each) => distance(each) < reach).sort((a, b) => distance(a) - distance(b))[0];
}

/** An unsure boundary can be taken anywhere in its stretch. */
const ofStages = (review, task) =>
  boundaries(task)
    .filter((each) => (each.first < each.last ? isHandover(each) : each.first > 0 && each.last < review.duration))
    .map(({ first, last }) => ({
      first,
      last,
      limits() {
        const edges = task.lanes.flatMap((lane) => lane.episodes.flatMap((run) => run.slice(0, 2)));
        const [before, after] = [edges.filter((time) => time < first), edges.filter((time) => time > last)];
        return [Math.max(0, ...before), Math.min(review.duration, ...after)];
      },
      move: (to) => moveBoundary(review, task, first, to),
    }));

/** Only the selected one's, or a lane full of episodes could never be taken hold of to pan. */
function ofSelection(review, lane) {
  const { selection } = review;
  if (!lane || selection?.lane !== lane || selection.unsure || selection.blank) return [];
  const times = selection.episode.slice(0, 2);
  const least = Math.min(1, times[1] - times[0]);
  return times.map((time, side) => ({
    first: time,
    last: time,
    limits: () => (side ? [times[0] + least, review.duration] : [0, times[1] - least]),
    move: (to) => resize(review, selection, times.with(side, to)),
  }));
}
