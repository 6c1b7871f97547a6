// Draws a timeline's rows on a canvas. The cost follows the visible pixels, not the duration.

import { formatTime } from "../core/format.js";
import { findIndexAfter } from "./intervals.js";

const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const MIN_TICK_SPACING = 76;
const MIN_TITLE_WIDTH = 26;
const COLORS = { text: "#16202c", muted: "#566273", track: "#eef1f4", accent: "#0b7a73" };

export class TimelinePainter {
  constructor(canvas, viewport) {
    this.context = canvas.getContext("2d");
    this.viewport = viewport;
  }

  clear(height) {
    const { context, viewport } = this;
    context.canvas.width = Math.round(viewport.width * devicePixelRatio);
    context.canvas.height = Math.round(height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${getComputedStyle(document.body).fontFamily}`;
    context.textBaseline = "middle";
  }

  drawRuler({ top, height }) {
    const { context, viewport } = this;
    const minSeconds = (MIN_TICK_SPACING * viewport.span) / viewport.width;
    const step =
      TICK_SECONDS.find((seconds) => seconds >= minSeconds) ?? 3600 * Math.ceil(minSeconds / 3600);
    context.fillStyle = COLORS.muted;
    for (let index = Math.floor(viewport.start / step); index * step < viewport.end; index++) {
      const x = Math.round(viewport.toX(index * step));
      context.fillRect(x, top + height - 9, 1, 9);
      const text = formatTime(index * step, step < 1 ? 1 : 0);
      const isInside = x + 5 + context.measureText(text).width <= viewport.width;
      if (isInside) context.fillText(text, x + 5, top + height / 2);
    }
  }

  drawThumbnails(row, cache, aspectRatio) {
    const { context, viewport } = this;
    const width = Math.round(row.height * aspectRatio) + 1;
    const slotSeconds = (width * viewport.span) / viewport.width;
    // Times on a power-of-two grid are shared between zoom levels, so most are already cached.
    const gridSeconds = 2 ** Math.floor(Math.log2(slotSeconds));
    const starts = [];
    for (
      let index = Math.floor(viewport.start / slotSeconds);
      index * slotSeconds < viewport.end;
      index++
    ) {
      starts.push(index * slotSeconds);
    }
    const times = starts.map((start) => {
      const middle = Math.min(start + slotSeconds / 2, viewport.duration - 0.001);
      return Math.floor(middle / gridSeconds) * gridSeconds;
    });
    context.fillStyle = COLORS.track;
    cache.getImages(times).forEach((image, index) => {
      const box = [viewport.toX(starts[index]), row.top, width - 1, row.height];
      if (image) context.drawImage(image, ...box);
      else context.fillRect(...box);
    });
  }

  /** `row` has `items` of `{start, end, color, title}`. Drafts are pale, with a dashed outline. */
  drawLane(row) {
    const { context, viewport } = this;
    const { top, height, items, isDraft, placeholder } = row;
    context.fillStyle = COLORS.track;
    context.fillRect(0, top, viewport.width, height);
    context.fillStyle = COLORS.muted;
    if (!items.length && placeholder) context.fillText(placeholder, 10, top + height / 2 + 1);
    context.setLineDash([4, 3]);
    this.#visitItems(items, viewport, (item, left, width) => {
      context.globalAlpha = isDraft ? 0.5 : 1;
      context.fillStyle = item.color;
      context.fillRect(left, top, width > 4 ? width - 1 : width, height);
      context.globalAlpha = 1;
      context.strokeStyle = COLORS.muted;
      if (isDraft && width > 8) context.strokeRect(left + 0.5, top + 0.5, width - 2, height - 1);
      if (width >= MIN_TITLE_WIDTH) this.#drawTitle(item.title, left, width, row);
    });
    context.setLineDash([]);
  }

  drawSelection({ top, height }, { start, end }, hasHandles) {
    const { context, viewport } = this;
    const [left, right] = [viewport.toX(start), viewport.toX(end)];
    context.lineWidth = 2;
    context.strokeStyle = context.fillStyle = COLORS.text;
    context.strokeRect(left, top + 1, right - left, height - 2);
    context.lineWidth = 1;
    if (!hasHandles) return;
    for (const x of [left, right]) context.fillRect(x - 3, top + height / 4, 6, height / 2);
  }

  drawRange({ top, height }, { start, end }, color = COLORS.accent) {
    const { context, viewport } = this;
    const [left, right] = [viewport.toX(start), viewport.toX(end)];
    context.fillStyle = color;
    context.globalAlpha = 0.25;
    context.fillRect(left, top, right - left, height);
    context.globalAlpha = 1;
    for (const x of [left, right]) context.fillRect(x - 1, top, 2, height);
  }

  /** The whole recording, with a frame around the visible part. */
  drawOverview({ top, height }, items) {
    const { context, viewport } = this;
    const scale = viewport.width / viewport.duration;
    context.fillStyle = COLORS.track;
    context.fillRect(0, top + 2, viewport.width, height - 4);
    const whole = { start: 0, end: viewport.duration, toX: (time) => time * scale };
    this.#visitItems(items, whole, (item, left, width) => {
      context.fillStyle = item.color;
      context.fillRect(left, top + 2, width, height - 4);
    });
    const width = Math.max(6, viewport.span * scale - 2);
    context.lineWidth = 2;
    context.strokeStyle = COLORS.accent;
    context.strokeRect(
      Math.min(viewport.start * scale, viewport.width - width - 2) + 1,
      top + 1,
      width,
      height - 2,
    );
    context.lineWidth = 1;
  }

  /** Visit the items in `view`, except those that end in a pixel that is already drawn. */
  #visitItems(items, view, visit) {
    let drawnRight = -Infinity;
    for (let index = findIndexAfter(items, view.start); items[index]?.start < view.end; index++) {
      const left = Math.max(Math.round(view.toX(items[index].start)), -2);
      const right = Math.min(Math.round(view.toX(items[index].end)), this.viewport.width + 2);
      if (right <= drawnRight) continue;
      drawnRight = Math.max(right, left + 1);
      visit(items[index], left, drawnRight - left);
    }
  }

  #drawTitle(title, left, width, { top, height }) {
    const { context } = this;
    context.save();
    context.beginPath();
    context.rect(left, top, width - 4, height);
    context.clip();
    context.fillStyle = COLORS.text;
    context.fillText(title, Math.max(left, 0) + 6, top + height / 2 + 1);
    context.restore();
  }
}
