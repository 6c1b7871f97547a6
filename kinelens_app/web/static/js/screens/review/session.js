import { Observable } from "../../core/observable.js";

const STATUS_ORDER = ["doubtful", "confirmed", "added"];

/** A rod's number shifts when another is added, so it is identified by its start. */
export function getRodKey({ start }) {
  return `${start.recording_id}@${start.time.toFixed(1)}`;
}

/** The review of one hole: the selected rod, its playback, and the decisions. */
export class ReviewSession extends Observable {
  selectedKey = null;
  /** The position at which a missed rod begins, while its end is being found. */
  markedStart = null;
  /** A dragged `{start, end}` in the player's recording. */
  draggedRange = null;
  #pendingKeys = new Set();
  #history = [];

  constructor(resource, player, signal) {
    super();
    Object.assign(this, { resource, player });
    resource.subscribe(({ isRemote }) => {
      if (isRemote) this.#history = [];
      this.notify();
    }, signal);
  }

  get hole() {
    return this.resource.data.hole;
  }

  get recordingIds() {
    return [...new Set(this.hole.parts.map((part) => part.recording_id))];
  }

  /** In review order: the model's doubtful rods first. A decision does not move a rod. */
  get rods() {
    const getRank = (rod) => STATUS_ORDER.indexOf(rod.model_status ?? "added");
    return this.resource.data.rods.toSorted((a, b) => getRank(a) - getRank(b));
  }

  get selectedRod() {
    return this.#findRod(this.selectedKey);
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  selectRod(rod, { shouldPlay = true } = {}) {
    this.update({ selectedKey: rod ? getRodKey(rod) : null, draggedRange: null });
    if (rod && shouldPlay) this.play(rod);
  }

  selectAdjacent(step) {
    const { rods } = this;
    const rod = rods[rods.indexOf(this.selectedRod) + step];
    if (rod) this.selectRod(rod);
  }

  /** Play a rod or a step, which may continue in a later file. */
  async play({ start, end }) {
    const { player, recordingIds } = this;
    const isLoaded = player.recordingId === start.recording_id && player.playback;
    if (!isLoaded && !(await player.load(start.recording_id, start.time))) return;
    if (start.recording_id === end.recording_id) return player.playRange(start.time, end.time);
    const nextId = recordingIds[recordingIds.indexOf(start.recording_id) + 1] ?? end.recording_id;
    player.playRange(start.time, Infinity, () =>
      this.play({ start: { recording_id: nextId, time: 0 }, end }),
    );
  }

  /** Decide the selected rod, and go on to the next doubtful one. */
  decide(review) {
    const rod = this.selectedRod;
    if (!rod) return undefined;
    const key = getRodKey(rod);
    const isAdded = rod.model_status === null;
    if (isAdded && review === "accept") return undefined;
    this.#history.push(
      isAdded ? () => this.#postRod(rod) : () => this.#restoreReview(key, rod.review),
    );
    const result = this.#putReview(key, isAdded ? "" : review);
    const isUndecided = (other) =>
      other.status === "doubtful" && !this.#pendingKeys.has(getRodKey(other));
    const { rods } = this;
    const nextRod = rods.slice(rods.indexOf(rod)).find(isUndecided) ?? rods.find(isUndecided);
    if (review && nextRod) this.selectRod(nextRod);
    return result;
  }

  undo() {
    return this.#history.pop()?.();
  }

  /** Add the dragged range as a missed rod. Otherwise mark its start, and then its end. */
  markMissedRod() {
    const { recordingId } = this.player;
    const toPosition = (time) => ({ recording_id: recordingId, time: Number(time.toFixed(3)) });
    const { draggedRange, markedStart } = this;
    if (!draggedRange && !markedStart)
      return this.update({ markedStart: toPosition(this.player.time) });
    const getFileIndex = (position) => this.recordingIds.indexOf(position.recording_id);
    const positions = draggedRange
      ? [draggedRange.start, draggedRange.end].map(toPosition)
      : [markedStart, toPosition(this.player.time)];
    const [start, end] = positions.sort(
      (a, b) => getFileIndex(a) - getFileIndex(b) || a.time - b.time,
    );
    this.player.pause();
    this.cancelMarking();
    return this.#postRod({ start, end }).then(() => {
      const key = this.selectedKey;
      this.#history.push(() => this.#putReview(key, ""));
    });
  }

  cancelMarking() {
    this.update({ markedStart: null, draggedRange: null });
  }

  #findRod(key) {
    return this.resource.data.rods.find((rod) => getRodKey(rod) === key);
  }

  async #postRod({ start, end }) {
    const previousKeys = new Set(this.rods.map(getRodKey));
    await this.resource.edit("POST", this.resource.url, { start, end });
    const addedRod = this.rods.find((rod) => !previousKeys.has(getRodKey(rod)));
    this.selectRod(addedRod, { shouldPlay: false });
  }

  #restoreReview(key, review) {
    this.selectRod(this.#findRod(key));
    return this.#putReview(key, review);
  }

  async #putReview(key, review) {
    const { resource } = this;
    this.#pendingKeys.add(key);
    try {
      await resource.edit("PUT", () => `${resource.url}/${this.#findRod(key)?.number ?? 0}`, {
        review,
      });
    } finally {
      this.#pendingKeys.delete(key);
    }
  }
}
