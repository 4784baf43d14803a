// What the parts of the review share: the evidence, the playhead and the selection.

import { api, casePath } from "../lib/api.js";
import { clamp } from "../lib/format.js";
import { spanAt } from "../lib/spans.js";

/** A video element shows the frame before a time that falls exactly on a frame. */
const NUDGE = 0.002;
/** So long before the end of a span, the clock and the picture are still within it. */
const LAST_FRAME = 0.02;

/** Its events are `evidence`, `time`, `transport` (play, pause or speed), `selection` and `layers`. */
export class Review extends EventTarget {
  time = 0;
  playing = false;
  speed = 1;
  /** The element that keeps the time. Without one, the playhead runs by the wall clock. */
  video = null;
  /** {task, lane, episode, unsure} */
  selection = null;
  /** By the id of each correction made here, what to do when it is undone. */
  undoable = new Map();
  isSaving = false;
  layers = { masks: true, boxes: true, tracks: true, actions: true };
  #frame = 0;
  #until = Infinity;

  constructor(item, evidence, signal) {
    super();
    Object.assign(this, evidence, { case: item, duration: item.duration, signal });
    signal.addEventListener("abort", () => this.play(false));
  }

  path = (rest) => casePath(this.case.id, rest);

  emit = (type) => this.dispatchEvent(new Event(type));

  /** Calls back now, and at each event of these types. */
  watch(types, callback) {
    for (const type of types.split(" ")) this.addEventListener(type, () => callback(), { signal: this.signal });
    callback();
  }

  task = (name) => this.tasks.find((task) => task.task === name);

  lane = (task, label) => this.task(task)?.lanes.find((lane) => lane.label === label);

  /** The lanes of a task that are present at the playhead. */
  present = (task) => task?.lanes.filter((lane) => spanAt(lane.episodes, this.time)) ?? [];

  /** A case without footage opens where there is something to draw. */
  get openingTime() {
    const episodes = this.case.width ? [] : (this.task("detection")?.lanes.flatMap((lane) => lane.episodes) ?? []);
    const [start, end] = episodes.reduce((a, b) => (b[1] - b[0] > a[1] - a[0] ? b : a), [0, 0]);
    return Math.floor((start + end) / 2);
  }

  async refresh() {
    const { signal } = this;
    const item = await api(this.path(), { signal }); // First, so that a case that reads as ready has all its lanes.
    Object.assign(this, await api(this.path("/lanes"), { signal }), { case: item });
    this.emit("evidence");
    if (!this.selection) return;
    const { task, lane, episode } = this.selection;
    this.select(task.task, lane.label, (episode[0] + episode[1]) / 2);
  }

  /** Sends a change, and shows the evidence as it then stands. */
  async save(send) {
    this.isSaving = true;
    try {
      const reply = await send();
      await this.refresh();
      return reply;
    } finally {
      this.isSaving = false;
    }
  }

  /** Selects the label's episode or unsure span at a time, or nothing if there is none. */
  select(task, label, time) {
    const lane = this.lane(task, label);
    const unsure = lane && spanAt(lane.unsure, time);
    const episode = unsure ?? (lane && spanAt(lane.episodes, time));
    this.selection = episode ? { task: this.task(task), lane, episode, unsure: Boolean(unsure) } : null;
    this.emit("selection");
  }

  seek(time) {
    this.#until = Infinity;
    this.time = clamp(time, 0, this.duration - 2 * NUDGE);
    if (this.video) this.video.currentTime = this.time + NUDGE;
    this.emit("time");
  }

  /** Plays a span once, and stops on its last frame. Without a video it only goes there. */
  playThrough(start, end) {
    this.seek(start);
    this.#until = Math.max(start, end - LAST_FRAME);
    this.play(Boolean(this.video));
  }

  attach(video) {
    this.video = video;
    this.seek(this.time);
    this.play(this.playing);
  }

  play(playing = !this.playing, speed = this.speed) {
    if (playing && !this.playing && this.duration - this.time < 0.05) this.seek(0);
    Object.assign(this, { playing, speed });
    cancelAnimationFrame(this.#frame);
    if (this.video) this.video.playbackRate = speed;
    if (playing) {
      this.video?.play().catch(() => {}); // It rejects when a pause overtakes it. Real faults raise the element's error.
      this.#tick(performance.now());
    } else this.video?.pause();
    this.emit("transport");
  }

  toggleLayer(layer) {
    this.layers[layer] = !this.layers[layer];
    this.emit("layers");
  }

  #tick(before) {
    this.#frame = requestAnimationFrame(() => {
      const now = performance.now();
      const time = this.video?.currentTime ?? this.time + (Math.min(now - before, 250) / 1000) * this.speed;
      if (time >= this.#until) return (this.play(false), this.seek(this.#until));
      this.time = Math.min(time, this.duration - 2 * NUDGE);
      this.emit("time");
      if (time >= this.duration || this.video?.ended) this.play(false);
      else this.#tick(now);
    });
  }
}
