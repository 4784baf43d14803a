// The stretch of time that the timeline shows.

import { clamp } from "../lib/format.js";

const NARROWEST = 10;

export class Viewport {
  start = 0;
  /** In pixels. */
  width = 1;

  constructor(duration, onChange) {
    Object.assign(this, { duration, length: duration, onChange });
  }

  get end() {
    return this.start + this.length;
  }

  x = (time) => ((time - this.start) / this.length) * this.width;

  time = (x) => this.start + (x / this.width) * this.length;

  seconds = (pixels) => (pixels / this.width) * this.length;

  show(start, length = this.length) {
    this.length = length;
    this.start = clamp(start, 0, this.duration - length);
    this.onChange();
  }

  /** Magnifies by a factor, and keeps `anchor` where it is on the screen. */
  zoom(factor, anchor) {
    const length = clamp(this.length / factor, Math.min(NARROWEST, this.duration), this.duration);
    this.show(anchor - ((anchor - this.start) * length) / this.length, length);
  }

  reveal(time) {
    if (time < this.start || time > this.end) this.show(time - this.length / 5);
  }
}
