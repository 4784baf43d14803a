// Ordered, disjoint lists of [start, end, ...].

/** The index of the first span that ends after `time`. */
export function firstAfter(spans, time) {
  let [low, high] = [0, spans.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (spans[middle][1] > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The span that holds `time`, or failing that one within `slack` seconds of it. */
export function spanAt(spans, time, slack = 0) {
  const found = spans[firstAfter(spans, time)];
  if (found && found[0] <= time) return found;
  const near = spans[firstAfter(spans, time - slack)];
  return near && near[0] <= time + slack ? near : undefined;
}

/** The spans that share time with the one from `start` to `end`. */
export function overlapping(spans, start, end) {
  const first = firstAfter(spans, start);
  let last = first;
  while (spans[last]?.[0] < end) last++;
  return spans.slice(first, last);
}

export const total = (spans) => spans.reduce((sum, [start, end]) => sum + end - start, 0);

/** Why a task can have no evidence, by the name that the server gives its spans. */
export const GAPS = { unusable: "Unusable frames", unanalysed: "Not analysed", failed: "Analysis failed" };

export const lanesOf = (task, labels) => task.lanes.filter((lane) => labels.includes(lane.label));

export const gapAt = (task, time) => Object.keys(GAPS).find((gap) => spanAt(task[gap], time));
