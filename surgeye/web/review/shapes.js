// The boxes and masks around the playhead, fetched a window at a time so that a long case costs no more than a short one.

import { api } from "../lib/api.js";

const WINDOW = 20;
const KEPT = 8;
const TRAIL_SECONDS = 6;

export class Shapes {
  /** By window: its shapes, and the version of the evidence that they are from. */
  #windows = new Map();
  #version = 0;
  #loading = false;

  constructor(review, onLoad) {
    Object.assign(this, { review, onLoad });
    review.watch("evidence", () => this.#version++);
  }

  at(time) {
    const index = Math.floor(time / WINDOW);
    const ahead = (index + 1) * WINDOW < this.review.duration ? [index + 1] : [];
    const wanted = [index, ...ahead].find((each) => this.#windows.get(each)?.version !== this.#version);
    if (wanted !== undefined && !this.#loading) this.#load(wanted);
    return this.#in(index).filter((shape) => shape.start <= time && time < shape.end);
  }

  /** Where a tracked box has been in the last few seconds, oldest first. */
  trail({ track, label, start }) {
    const index = Math.floor(start / WINDOW);
    const own = (shape) => !shape.unsure && shape.track === track && shape.label === label;
    const recent = (shape) => shape.start <= start && shape.start > start - TRAIL_SECONDS;
    return [...this.#in(index - 1), ...this.#in(index)].filter((shape) => own(shape) && recent(shape));
  }

  #in = (index) => this.#windows.get(index)?.shapes ?? [];

  async #load(index) {
    const version = this.#version;
    const path = this.review.path(`/shapes?start=${index * WINDOW}&end=${(index + 1) * WINDOW}`);
    this.#loading = true;
    try {
      const load = (unsure) => api(`${path}&unsure=${unsure}`, { signal: this.review.signal });
      const [sure, unsure] = await Promise.all([load(false), load(true)]);
      const shapes = [...unsure.map((shape) => ({ ...shape, unsure: true })), ...sure];
      this.#windows.delete(index);
      this.#windows.set(index, { version, shapes });
      if (this.#windows.size > KEPT) this.#windows.delete(this.#windows.keys().next().value);
      this.#loading = false;
      this.onLoad(null);
    } catch (error) {
      if (this.review.signal.aborted) return;
      this.onLoad(error);
      setTimeout(() => ((this.#loading = false), this.onLoad(error)), 3000);
    }
  }
}

/** A COCO run-length mask as one byte for each pixel, column by column. */
export function decodeMask({ size: [height, width], counts }) {
  const pixels = new Uint8Array(height * width);
  const runs = [];
  for (let index = 0, position = 0; index < counts.length;) {
    // A run is five bits a character, with a sign, and from the fourth on it is a difference from the last but one.
    let [run, shift, code] = [0, 0, 0];
    do {
      code = counts.charCodeAt(index++) - 48;
      run |= (code & 0x1f) << shift;
      shift += 5;
    } while (code & 0x20);
    if (code & 0x10) run |= -1 << shift;
    if (runs.length > 2) run += runs.at(-2);
    if (runs.length % 2) pixels.fill(1, position, position + run);
    runs.push(run);
    position += run;
  }
  return pixels;
}
