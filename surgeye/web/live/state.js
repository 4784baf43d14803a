// A review of a case that is still growing. It also emits `feed`, whenever the server reports the live state.

import { sleep, stream } from "../lib/api.js";
import { Review } from "../review/state.js";

/** The timeline is fetched whole, so it rests for so many seconds, and for so many times as long as that took. */
const [LEAST_REST, REST] = [1.5, 5];
const QUESTIONS = [
  "What is happening right now?",
  "How long has this phase been going on?",
  "Which instruments have been used so far?",
  "How much longer will the operation take?",
];

export class LiveReview extends Review {
  /** The playhead keeps to the newest evidence until it is moved. */
  isFollowing = true;
  #isFetching = false;

  get suggestions() {
    return QUESTIONS;
  }

  set suggestions(ofAFinishedCase) {}

  /** There is nothing to play yet. */
  play() {}

  seek(time, options) {
    this.isFollowing = time >= this.duration;
    super.seek(time, options);
  }

  /** Resolves once the case is no longer live, and rejects if it is deleted. It outlasts a server's restart. */
  async follow(onWatch) {
    this.watch("evidence", () => this.isFollowing && this.duration > 0 && this.seek(this.duration));
    for (const { signal } = this; !signal.aborted; await sleep(1)) {
      try {
        for await (const [name, data] of stream(this.path("/live/events"), { signal })) {
          if (name === "watch") onWatch(data);
          if (name !== "state") continue;
          if (data.case.status !== "live") return;
          this.feed = data;
          this.emit("feed");
          this.#fetchTimeline();
        }
      } catch (error) {
        if (error.status === 404) throw error;
      }
    }
  }

  async #fetchTimeline() {
    if (this.#isFetching || document.hidden) return;
    const began = performance.now();
    this.#isFetching = true;
    await this.refresh().catch(() => {});
    await sleep(Math.max(LEAST_REST, (REST * (performance.now() - began)) / 1000));
    this.#isFetching = false;
  }
}
