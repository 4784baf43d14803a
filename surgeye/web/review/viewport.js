// The stretch of time that the timeline shows.

import { clamp } from "../lib/format.js";

const NARROWEST = 10;
/** A span that is narrower than this many pixels is zoomed in on. */
const VISIBLE = 8;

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

  /** The nearest length that can be shown. */
  fitting = (length) => clamp(length, Math.min(NARROWEST, this.duration), this.duration);

  show(start, length = this.length) {
    this.length = length;
    this.start = clamp(start, 0, this.duration - length);
    this.onChange();
  }

  /** Magnifies by a factor, and keeps `anchor` where it is on the screen. */
  zoom(factor, anchor) {
    const length = this.fitting(this.length / factor);
    this.show(anchor - ((anchor - this.start) * length) / this.length, length);
  }

  /** Brings a span into view, large enough to see and with some time around it. */
  frame(start, end) {
    const near = this.seconds(VISIBLE) > end - start ? Math.max(60, 10 * (end - start)) : this.length;
    const length = this.fitting(Math.max(Math.min(near, this.length), 1.5 * (end - start)));
    if (length !== this.length || start < this.start || end > this.end) this.show((start + end - length) / 2, length);
  }

  reveal(time) {
    if (time < this.start || time > this.end) this.show(time - this.length / 5);
  }
}
