// A round of unsure places: stepping through them, and settling each.

import { clock, parseTimes } from "../lib/format.js";
import { correct, moveBoundary } from "./corrections.js";
import { boundaryAt, isHandover, openIn, ranked } from "./places.js";

export class Round {
  /** They keep their order while they are settled, and the settled ones are skipped. */
  places = [];
  index = 0;
  /** The texts of the start and end fields, once the reviewer has narrowed the selected span. */
  typed = null;

  constructor(review) {
    this.review = review;
    review.watch("selection", () => this.#follow());
  }

  get left() {
    return this.places.filter((place) => openIn(this.review, place).length).length;
  }

  /** Whether the selection is a stretch that one time would settle. */
  get isAtHandover() {
    const { task, episode, unsure } = this.review.selection ?? {};
    return Boolean(unsure && task.exclusive && isHandover(boundaryAt(task, episode[0])));
  }

  start(places, index = 0) {
    Object.assign(this, { places, index });
    this.#visit(0);
  }

  /** Outside a round, it starts one: in the selected lane if that has unsure places, or else in the whole case. */
  step(direction) {
    if (this.places.length) return this.#visit(direction);
    const { task, lane } = this.review.selection ?? {};
    const own = task ? ranked([task], lane) : [];
    this.start(own.length ? own : ranked(this.review.tasks));
  }

  /** `kind` is a confirmation or a rejection. */
  async rule(kind) {
    const { task, lane, episode, unsure } = this.review.selection ?? {};
    if (!unsure) return;
    const [start, end] = this.typed ? parseTimes(this.typed, episode) : episode;
    if (start < episode[0] || end > episode[1])
      throw new Error(`Give times within the unsure span, from ${clock(episode[0])} to ${clock(episode[1])}.`);
    await this.#settle((back) => correct(this.review, { kind, task: task.task, label: lane.label, start, end }, back));
  }

  async setBoundary() {
    if (!this.isAtHandover) return;
    const { selection, time } = this.review;
    await this.#settle((back) =>
      moveBoundary(this.review, selection.task, selection.episode[0], Math.round(time), back),
    );
  }

  /** Goes on to whatever is open next. Undoing the change comes back here. */
  async #settle(change) {
    const { places, index, review } = this;
    if (review.isSaving) return; // A second key press must not rule on a place that has not been shown yet.
    await change(() => this.start(places, index));
    this.start(places, index);
  }

  #visit(direction) {
    const { places, review } = this;
    for (let steps = Math.abs(direction); steps <= places.length && places.length; steps++) {
      const index = (this.index + (direction || 1) * steps + places.length) % places.length;
      const [open] = openIn(review, places[index]);
      if (!open) continue;
      this.index = index;
      return this.#show(places[index].task, open);
    }
    this.places = [];
    review.select();
  }

  #show(task, { lane, episode: [start, end] }) {
    const { review } = this;
    review.view.frame(start, end);
    review.select(task, lane.label, (start + end) / 2);
    review.playThrough(start, end);
  }

  /** Selecting an unsure span outside the round starts one in its lane, and selecting anything else ends it. */
  #follow() {
    const { task, episode, lane, unsure } = this.review.selection ?? {};
    const holds = (place) => openIn(this.review, place).some((open) => open.episode === episode);
    if (!unsure) this.places = [];
    else if (!(this.places[this.index] && holds(this.places[this.index]))) {
      const places = ranked([task], lane);
      const own = places.filter(holds);
      Object.assign(this, { places: [...own, ...places.filter((place) => !own.includes(place))], index: 0 });
    }
  }
}
