// What the parts of the review share: the evidence, the playhead and the selection.

import { api, casePath } from "../lib/api.js";
import { clamp } from "../lib/format.js";
import { spanAt } from "../lib/spans.js";

/** A video element shows the frame before a time that falls exactly on a frame. */
const NUDGE = 0.002;
/** So long before the end of a span, the clock and the picture are still within it. */
const LAST_FRAME = 0.02;

/**
 * Its events are `evidence`, `notes`, `scoring`, `time`, `transport` (play, pause or speed), `selection`, `layers` and
 * `panel`.
 */
export class Review extends EventTarget {
  time = 0;
  /** What questions take for "now", or null for the end. It follows the playhead, but not on a look aside. */
  now = null;
  playing = false;
  speed = 1;
  /** The element that keeps the time. Without one, the playhead runs by the wall clock. */
  video = null;
  /** {task, lane, episode, unsure}, or for a span that is no episode, {task, episode, blank} and perhaps a lane. */
  selection = null;
  notes = [];
  /** The side panel on show, and the id of the chat's conversation once one is chosen or begun. */
  panel = "chat";
  conversation = null;
  /** While the model is set against imported labels: the scores, and the disagreement that is being looked at. */
  scoring = null;
  disagreement = null;
  /** By the id of each correction made here, what to do when it is undone. */
  undoable = new Map();
  isSaving = false;
  layers = { masks: true, boxes: true, tracks: true, actions: true };
  #frame = 0;
  #until = Infinity;
  #aside = false;
  #notesVersion;
  #refreshed = Promise.resolve();

  constructor(id, signal) {
    super();
    Object.assign(this, { case: { id }, signal });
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

  /** Fetches whatever has changed, whoever changed it. One at a time, so that an old reply never replaces a new one. */
  refresh({ afterSave = false } = {}) {
    return (this.#refreshed = this.#refreshed.catch(() => {}).then(() => this.#refresh(afterSave)));
  }

  async #refresh(afterSave) {
    const get = (rest) => api(this.path(rest), { signal: this.signal });
    const state = await get("/state"); // First, so that a case that reads as ready has all its lanes.
    const [evidence, notes] = await Promise.all([
      state.revision !== this.revision && get("/lanes"),
      state.notes !== this.#notesVersion && get("/notes"),
    ]);
    if (this.isSaving && !afterSave) return; // A change must not show before the page is ready for the next.
    if (evidence || JSON.stringify(state.case) !== JSON.stringify(this.case)) {
      Object.assign(this, evidence, { case: state.case, duration: state.case.duration });
      this.emit("evidence");
      if (this.selection) this.#reselect(this.selection);
    }
    if (notes) {
      [this.notes, this.#notesVersion] = [notes, state.notes];
      this.emit("notes");
    }
  }

  #reselect({ task, lane, episode, unsure, blank }) {
    const middle = (episode[0] + episode[1]) / 2;
    if (blank) this.selectSpan(task.task, lane?.label, episode);
    else if (unsure || !task.exclusive) this.select(task.task, lane.label, middle);
    else this.selectStage(task.task, middle);
  }

  /** Sends a change, and shows the evidence as it then stands. */
  async save(send) {
    this.isSaving = true;
    try {
      return await send();
    } finally {
      // Also after a refusal, whose cause may be someone else's change.
      await this.refresh({ afterSave: true }).catch(() => {});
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

  selectSpan(name, label, episode) {
    const task = this.task(name);
    this.selection = task ? { task, lane: this.lane(name, label), episode, blank: true } : null;
    this.emit("selection");
  }

  /** Selects whichever phase there is at a time, or else the hole in which there is none. */
  selectStage(name, time) {
    const lanes = this.task(name)?.lanes ?? [];
    const own = (kind) => lanes.find((lane) => spanAt(lane[kind], time));
    const lane = own("episodes") ?? own("unsure");
    if (lane) return this.select(name, lane.label, time);
    const edges = lanes.flatMap((each) => [...each.episodes, ...each.unsure].flatMap((run) => run.slice(0, 2)));
    const [before, after] = [edges.filter((edge) => edge <= time), edges.filter((edge) => edge > time)];
    this.selectSpan(name, undefined, [Math.max(0, ...before), Math.min(this.duration, ...after)]);
  }

  /** A look `aside`, as at a citation, leaves "now" where it is until the playhead is next moved by hand. */
  seek(time, { aside = false } = {}) {
    [this.#until, this.#aside] = [Infinity, aside];
    const within = clamp(time, 0, this.duration - 2 * NUDGE);
    if (this.video) this.video.currentTime = within + NUDGE;
    this.#move(within);
  }

  /** With null, questions see the whole case again. */
  setNow(time) {
    [this.now, this.#aside] = [time, time !== this.time];
    this.emit("time");
  }

  showPanel(panel) {
    this.panel = panel;
    this.emit("panel");
  }

  /** Plays a span once, and stops on its last frame. Without a video it only goes there. */
  playThrough(start, end) {
    this.seek(start, { aside: true });
    this.#until = Math.max(start, end - LAST_FRAME);
    this.play(Boolean(this.video));
  }

  attach(video) {
    this.video = video;
    this.seek(this.time, { aside: this.#aside });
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

  #move(time) {
    this.time = time;
    if (this.now !== null && !this.#aside) this.now = time;
    this.emit("time");
  }

  #tick(before) {
    this.#frame = requestAnimationFrame(() => {
      const now = performance.now();
      const time = this.video?.currentTime ?? this.time + (Math.min(now - before, 250) / 1000) * this.speed;
      if (time >= this.#until) return (this.play(false), this.seek(this.#until, { aside: true }));
      this.#move(Math.min(time, this.duration - 2 * NUDGE));
      if (time >= this.duration || this.video?.ended) this.play(false);
      else this.#tick(now);
    });
  }
}
