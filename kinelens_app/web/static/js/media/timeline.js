import { h, setStyle, trackDrag } from "../core/dom.js";
import { clamp, formatTimeRange } from "../core/format.js";
import { t } from "../core/i18n.js";
import { findIndexAfter, findIntervalAt } from "./intervals.js";
import { ThumbnailCache } from "./thumbnails.js";
import { TimelinePainter } from "./timeline_painter.js";
import { Viewport } from "./viewport.js";

const ROW_GAP = 3;
const EDGE_TOLERANCE_PIXELS = 6;
const DEFAULT_SPAN_SECONDS = 120;
export const MIN_ITEM_SECONDS = 0.1;

/**
 * A zoomable view of the player's recording.
 *
 * `lanes` is `[{id, title, height, placeholder?, isDraft?, isResizable?}]`. `onSelect` receives
 * `{laneId, ...item}` for a click, `{start, end}` for a dragged range, or null. `onResize`
 * receives `[[item, resizedItem]]`: two pairs where neighbours share the dragged boundary.
 */
export class Timeline {
  viewport = new Viewport();
  #canvas = h("canvas", { role: "img", "aria-label": t("timeline.description") });
  #playhead = h(".playhead");
  #openRangeElement = h(".open-range", { hidden: true });
  #painter = new TimelinePainter(this.#canvas, this.viewport);
  #thumbnails = null;
  #selection = null;
  #highlight = null;
  #openRangeStart = null;
  #resizePreview = null;
  #lastTime = 0;
  #isDrawScheduled = false;

  constructor({ player, lanes, signal, onSelect, onResize, initialSpan = DEFAULT_SPAN_SECONDS }) {
    Object.assign(this, { player, signal, onSelect, onResize, initialSpan });
    this.lanes = lanes.map((lane) => ({ ...lane, items: [] }));
    this.ruler = { height: 20 };
    this.filmstrip = { height: 46 };
    this.overview = { height: 14 };
    this.rows = [this.ruler, this.filmstrip, ...this.lanes, this.overview];
    this.height = 0;
    for (const row of this.rows) {
      row.top = this.height;
      this.height += row.height + ROW_GAP;
    }
    const titles = this.rows.map(({ title, height }) =>
      h("span", { style: { height: `${height + ROW_GAP}px` } }, title),
    );
    const track = h(".timeline-track", this.#canvas, this.#openRangeElement, this.#playhead);
    this.element = h(".timeline", h(".timeline-titles", titles), track);
    this.#canvas.addEventListener("pointerdown", (event) => this.#handlePointerDown(event));
    this.#canvas.addEventListener("pointermove", (event) => this.#handleHover(event));
    this.#canvas.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
    const observer = new ResizeObserver(() => {
      this.viewport.width = Math.max(track.clientWidth, 1);
      this.#scheduleDraw();
    });
    observer.observe(track);
    signal.addEventListener("abort", () => observer.disconnect());
    player.subscribe(() => this.#followPlayer(), signal);
  }

  setItems(laneId, items) {
    this.lanes.find(({ id }) => id === laneId).items = items;
    this.#scheduleDraw();
  }

  setSelection(selection) {
    this.#selection = selection;
    this.#scheduleDraw();
  }

  /** Mark a range on the ruler. */
  setHighlight(range) {
    this.#highlight = range;
    this.#scheduleDraw();
  }

  /** Show a range from `start` to the playhead, in the first lane. A null `start` hides it. */
  setOpenRange(start, color) {
    const { top, height } = this.lanes[0];
    this.#openRangeStart = start;
    this.#openRangeElement.hidden = start === null;
    setStyle(this.#openRangeElement, { top: `${top}px`, height: `${height}px`, "--color": color });
    this.#positionOverlays();
  }

  zoom(factor) {
    this.viewport.zoom(factor, this.player.time);
    this.#scheduleDraw();
  }

  showRange({ start, end }) {
    const margin = 0.05 * (end - start);
    this.viewport.setRange(start - margin, end - start + 2 * margin);
    this.#scheduleDraw();
  }

  #followPlayer() {
    const { player, viewport } = this;
    if (player.playback && this.#thumbnails?.recordingId !== player.recordingId) {
      this.#thumbnails = new ThumbnailCache(player.recordingId, () => this.#scheduleDraw());
      viewport.duration = player.duration;
      viewport.setRange(player.time - 0.1 * this.initialSpan, this.initialSpan);
      this.#scheduleDraw();
    }
    const isOutside = player.time < viewport.start || player.time > viewport.end;
    if (isOutside && player.time !== this.#lastTime && !("dragging" in this.#canvas.dataset)) {
      viewport.setRange(player.time - 0.1 * viewport.span);
      this.#scheduleDraw();
    }
    this.#lastTime = player.time;
    this.#positionOverlays();
  }

  // These move on every frame of playback, so they are elements and the canvas is not redrawn.
  #positionOverlays() {
    const x = this.viewport.toX(this.player.time);
    this.#playhead.style.transform = `translateX(${x}px)`;
    if (this.#openRangeStart === null) return;
    const startX = this.viewport.toX(this.#openRangeStart);
    const style = { left: `${Math.min(x, startX)}px`, width: `${Math.abs(x - startX)}px` };
    setStyle(this.#openRangeElement, style);
  }

  #scheduleDraw() {
    if (this.#isDrawScheduled || this.signal.aborted) return;
    this.#isDrawScheduled = true;
    requestAnimationFrame(() => {
      this.#isDrawScheduled = false;
      this.#draw();
    });
  }

  #draw() {
    const painter = this.#painter;
    const { playback } = this.player;
    painter.clear(this.height);
    if (!playback) return;
    if (this.#highlight) painter.drawRange(this.ruler, this.#highlight, "#d98a00");
    painter.drawRuler(this.ruler);
    painter.drawThumbnails(this.filmstrip, this.#thumbnails, playback.width / playback.height);
    for (const lane of this.lanes) {
      const resizedItems = new Map(this.#resizePreview);
      const items = resizedItems.size
        ? lane.items.map((item) => resizedItems.get(item) ?? item)
        : lane.items;
      painter.drawLane({ ...lane, items });
    }
    const selectedLane = this.lanes.find(({ id }) => id === this.#selection?.laneId);
    if (selectedLane && !this.#resizePreview) {
      painter.drawSelection(selectedLane, this.#selection, selectedLane.isResizable);
    } else if (this.#selection && !selectedLane) {
      const { top } = this.filmstrip;
      painter.drawRange({ top, height: this.overview.top - top - ROW_GAP }, this.#selection);
    }
    painter.drawOverview(this.overview, this.lanes[0].items);
    this.#positionOverlays();
  }

  #locatePointer(event) {
    const bounds = this.#canvas.getBoundingClientRect();
    const [x, y] = [event.clientX - bounds.left, event.clientY - bounds.top];
    const row = this.rows.findLast(({ top }) => top <= y) ?? this.ruler;
    return { x, row, time: this.viewport.toTime(x) };
  }

  /** The boundary under the pointer, as `{before, after, min, max}`; either item may be absent. */
  #findBoundary({ x, row, time }) {
    if (!row.isResizable) return null;
    const { items } = row;
    const nearestIndex = findIndexAfter(items, time);
    let best = null;
    for (const index of [nearestIndex - 1, nearestIndex].filter((index) => items[index])) {
      const [startX, endX] = [items[index].start, items[index].end].map((edge) =>
        this.viewport.toX(edge),
      );
      // The middle of a narrow item stays clickable.
      const tolerance = Math.min(EDGE_TOLERANCE_PIXELS, (endX - startX) / 3);
      for (const [edgeX, beforeIndex] of [
        [startX, index - 1],
        [endX, index],
      ]) {
        const distance = Math.abs(edgeX - x);
        if (distance <= tolerance && !(best?.distance <= distance)) {
          best = { distance, beforeIndex, isEnd: beforeIndex === index };
        }
      }
    }
    if (!best) return null;
    const [previous, next] = [items[best.beforeIndex], items[best.beforeIndex + 1]];
    const isShared = previous && next && next.start - previous.end < 0.002;
    const before = best.isEnd || isShared ? previous : null;
    const after = !best.isEnd || isShared ? next : null;
    const min = before ? before.start + MIN_ITEM_SECONDS : (previous?.end ?? 0);
    const max = after ? after.end - MIN_ITEM_SECONDS : (next?.start ?? this.viewport.duration);
    return { before, after, min, max };
  }

  #handleHover(event) {
    if (event.buttons) return;
    const pointer = this.#locatePointer(event);
    const item = pointer.row.items && findIntervalAt(pointer.row.items, pointer.time);
    let cursor = pointer.row.items && !item ? "crosshair" : "pointer";
    if (this.#findBoundary(pointer)) cursor = "col-resize";
    this.#canvas.style.cursor = pointer.row === this.overview ? "grab" : cursor;
    this.#canvas.title = item ? `${item.title}  ${formatTimeRange(item, 1)}` : "";
  }

  #handleWheel(event) {
    event.preventDefault();
    const { viewport } = this;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      viewport.setRange(
        viewport.start + ((event.deltaX || event.deltaY) * viewport.span) / viewport.width,
      );
    } else {
      viewport.zoom(Math.exp(event.deltaY / 400), this.#locatePointer(event).time);
    }
    this.#scheduleDraw();
  }

  #handlePointerDown(event) {
    if (event.button !== 0 || !this.player.playback) return;
    const pointer = this.#locatePointer(event);
    const drag = pointer.row.items ? this.#startLaneDrag(pointer) : this.#startScrub(pointer);
    trackDrag(this.#canvas, event, {
      onMove: (moveEvent) => {
        drag.onMove(this.#locatePointer(moveEvent));
        this.#scheduleDraw();
      },
      onEnd: drag.onEnd,
      onCancel: () => (this.#resizePreview = null),
    });
  }

  #startScrub(pointer) {
    const { viewport } = this;
    const onMove = ({ x, time }) => {
      if (pointer.row !== this.overview) return this.player.seek(time);
      const overviewTime = (x / viewport.width) * viewport.duration;
      viewport.setRange(overviewTime - viewport.span / 2);
      this.player.seek(overviewTime);
      this.#scheduleDraw();
    };
    onMove(pointer);
    return { onMove };
  }

  #startLaneDrag(pointer) {
    const boundary = this.#findBoundary(pointer);
    const onMove = ({ time }) => {
      if (boundary) {
        const { before, after, min, max } = boundary;
        time = clamp(time, min, max);
        const pairs = [
          [before, { ...before, end: time }],
          [after, { ...after, start: time }],
        ];
        this.#resizePreview = pairs.filter(([item]) => item);
      } else {
        this.#selection = {
          start: Math.min(time, pointer.time),
          end: Math.max(time, pointer.time),
        };
      }
      this.player.pause();
      this.player.seek(time);
    };
    const onEnd = (hasMoved) => {
      const resizedPairs = this.#resizePreview;
      this.#resizePreview = null;
      if (resizedPairs) return this.onResize(resizedPairs);
      if (hasMoved) {
        const { start, end } = this.#selection;
        return this.onSelect(end - start >= MIN_ITEM_SECONDS ? { start, end } : null);
      }
      const item = findIntervalAt(pointer.row.items, pointer.time);
      this.player.seek(pointer.time);
      return this.onSelect(item ? { ...item, laneId: pointer.row.id } : null);
    };
    return { onMove, onEnd };
  }
}
