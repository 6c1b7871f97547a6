import { clamp } from "../core/format.js";

const MIN_SPAN_SECONDS = 2;

/** The visible part of a timeline: `span` seconds from `start`, over `width` CSS pixels. */
export class Viewport {
  duration = 1;
  start = 0;
  span = 1;
  width = 1;

  get end() {
    return this.start + this.span;
  }

  toX(time) {
    return ((time - this.start) / this.span) * this.width;
  }

  toTime(x) {
    return clamp(this.start + (x / this.width) * this.span, 0, this.duration);
  }

  setRange(start, span = this.span) {
    this.span = clamp(span, MIN_SPAN_SECONDS, this.duration);
    this.start = clamp(start, 0, this.duration - this.span);
  }

  /** Multiply the span by `factor`, keeping `anchorTime` at its pixel. */
  zoom(factor, anchorTime) {
    const span = clamp(this.span * factor, MIN_SPAN_SECONDS, this.duration);
    const anchorFraction = clamp((anchorTime - this.start) / this.span, 0, 1);
    this.setRange(anchorTime - anchorFraction * span, span);
  }
}
