import { showToast } from "../../components/notifications.js";
import { t } from "../../core/i18n.js";
import { Observable } from "../../core/observable.js";
import { findIntervalAt } from "../../media/intervals.js";
import { MIN_ITEM_SECONDS } from "../../media/timeline.js";

function toRange({ start, end }) {
  return { start: Number(start.toFixed(3)), end: Number(end.toFixed(3)) };
}

function toSegment(item) {
  return { label: item.label, ...toRange(item) };
}

/** The labelling commands, which act on the open segment, else on the selection. */
export class LabelEditor extends Observable {
  /** `{laneId, label, start, end}` for a segment or draft, `{start, end}` for a range, or null. */
  selection = null;
  /** `{label, start}` of a segment that has begun, and ends at the playhead. */
  openSegment = null;

  constructor(store, player, signal) {
    super();
    Object.assign(this, { store, player });
    store.subscribe(() => this.#refreshSelection(), signal);
  }

  /** "open", "segments", "drafts", "range" or "none". */
  get mode() {
    if (this.openSegment) return "open";
    return this.selection ? (this.selection.laneId ?? "range") : "none";
  }

  select(selection) {
    // A click in the timeline may position the end of the open segment, so that stays open.
    this.update({ selection: this.openSegment ? null : selection });
  }

  cancel() {
    this.update({ selection: null, openSegment: null });
  }

  /** Label the selection. Without one, end the open segment and begin the next. */
  applyClass(label) {
    const { selection, openSegment } = this;
    if (this.mode === "drafts") return this.acceptDraft(label);
    if (selection) {
      this.select(null);
      return this.store.applyEdit({ add: [toSegment({ ...selection, label })] });
    }
    const result = this.closeSegment();
    if (label !== openSegment?.label)
      this.update({ openSegment: { label, start: this.player.time } });
    return result;
  }

  closeSegment() {
    if (!this.openSegment) return undefined;
    const { label, start } = this.openSegment;
    const { time } = this.player;
    this.update({ openSegment: null });
    if (Math.abs(time - start) < MIN_ITEM_SECONDS) return showToast(t("label.too_short"), "info");
    const segment = { label, start: Math.min(start, time), end: Math.max(start, time) };
    return this.store.applyEdit({ add: [toSegment(segment)] });
  }

  confirm() {
    return this.mode === "drafts" ? this.acceptDraft() : this.closeSegment();
  }

  acceptDraft(label = this.selection.label) {
    return this.#resolveDraft({ add: [toSegment({ ...this.selection, label })] });
  }

  acceptDrafts(drafts) {
    this.select(null);
    return this.store.applyEdit({ add: drafts.map(toSegment) });
  }

  deleteSelection() {
    const { selection, mode } = this;
    if (mode === "drafts") return this.#resolveDraft({ dismiss: [toRange(selection)] });
    this.cancel();
    return selection && this.store.applyEdit({ remove: [toRange(selection)] });
  }

  /** `pairs` is `[[segment, resizedSegment]]`. */
  resizeSegments(pairs) {
    const add = pairs.map(([, resized]) => toSegment(resized));
    const result = this.store.applyEdit({
      remove: pairs.map(([segment]) => toRange(segment)),
      add,
    });
    this.select({ ...add[0], laneId: "segments" });
    return result;
  }

  /** `edge` is "start" or "end". */
  moveEdgeToPlayhead(edge) {
    if (this.mode !== "segments") return undefined;
    const resized = { ...this.selection, [edge]: this.player.time };
    if (resized.end - resized.start < MIN_ITEM_SECONDS)
      return showToast(t("label.too_short"), "info");
    return this.resizeSegments([[this.selection, resized]]);
  }

  fillIdle(range) {
    this.select(null);
    return this.store.applyEdit({ fill_idle: toRange(range) });
  }

  /** Select and play the next segment or draft, or with `direction` -1 the previous one. */
  selectAdjacent(direction) {
    if (this.openSegment) return;
    const time = this.selection?.start ?? this.player.time - direction * 0.001;
    const candidates = ["segments", "drafts"].flatMap((laneId) => {
      const items = this.store[laneId];
      const item =
        direction > 0
          ? items.find(({ start }) => start > time)
          : items.findLast(({ start }) => start < time);
      return item ? [{ ...item, laneId }] : [];
    });
    const [item] = candidates.sort((a, b) => direction * (a.start - b.start));
    if (item) this.#selectAndPlay(item);
  }

  selectFirstDraft() {
    const { drafts } = this.store;
    const draft = drafts.find(({ end }) => end > this.player.time) ?? drafts[0];
    this.#selectAndPlay({ ...draft, laneId: "drafts" });
  }

  playSelection() {
    if (this.selection) this.player.playRange(this.selection.start, this.selection.end);
  }

  /** Free playback drops the selection, so that the next class key begins a new segment. */
  togglePlayback() {
    if (!this.player.isPlaying) this.select(null);
    this.player.togglePlayback();
  }

  #selectAndPlay(item) {
    this.select(item);
    this.playSelection();
  }

  #resolveDraft(edit) {
    const { end } = this.selection;
    const result = this.store.applyEdit(edit);
    const nextDraft = this.store.drafts.find((draft) => draft.end > end);
    if (nextDraft) this.#selectAndPlay({ ...nextDraft, laneId: "drafts" });
    else this.player.pause();
    return result;
  }

  #refreshSelection() {
    const { laneId, start, end } = this.selection ?? {};
    const item = laneId && findIntervalAt(this.store[laneId], (start + end) / 2);
    if (laneId) this.selection = item ? { ...item, laneId } : null;
    this.notify();
  }
}
