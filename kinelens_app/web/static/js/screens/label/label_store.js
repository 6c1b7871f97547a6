import { Observable } from "../../core/observable.js";
import { findIndexAfter, subtractRanges } from "../../media/intervals.js";

/** Predict the server's result, so that an edit is visible before its response. */
function previewEdit({ segments, drafts }, { remove = [], add = [], dismiss = [] }) {
  const nextSegments = subtractRanges(segments, [...remove, ...add]);
  for (const segment of add)
    nextSegments.splice(findIndexAfter(nextSegments, segment.start), 0, segment);
  return { segments: nextSegments, drafts: subtractRanges(drafts, [...add, ...dismiss]) };
}

/** A recording's segments and drafts, including unsaved edits, with undo and redo. */
export class LabelStore extends Observable {
  segments = [];
  drafts = [];
  #resource;
  #pendingEntries = [];
  #undoStack = [];
  #redoStack = [];
  #sentEntry = null;
  #savedSegments;

  constructor(resource) {
    super();
    this.#resource = resource;
    resource.subscribe(({ isRemote }) => {
      if (isRemote) return this.#handleRemoteChange();
      this.#sentEntry.inverse = resource.data.undo;
      // Otherwise the next GET, which has no `undo`, would count as a change.
      delete resource.data.undo;
    });
    this.#updateView();
  }

  get canUndo() {
    return this.#undoStack.length > 0;
  }

  get canRedo() {
    return this.#redoStack.length > 0;
  }

  get draftSource() {
    return this.#resource.data.draft_source;
  }

  applyEdit(edit) {
    this.#redoStack = [];
    return this.#sendEdit(() => edit, this.#undoStack);
  }

  undo() {
    return this.#revertEntry(this.#undoStack.pop(), this.#redoStack);
  }

  redo() {
    return this.#revertEntry(this.#redoStack.pop(), this.#undoStack);
  }

  // An entry's inverse arrives with its response, which may still be pending here.
  #revertEntry(entry, targetStack) {
    return entry && this.#sendEdit(() => entry.inverse, targetStack);
  }

  async #sendEdit(getEdit, stack) {
    const entry = { edit: getEdit() ?? {}, inverse: null };
    const resource = this.#resource;
    stack.push(entry);
    this.#pendingEntries.push(entry);
    this.#updateView();
    try {
      await resource.edit("POST", resource.url, () => {
        this.#sentEntry = entry;
        return getEdit();
      });
    } catch (error) {
      if (stack.includes(entry)) stack.splice(stack.indexOf(entry), 1);
      throw error;
    } finally {
      this.#pendingEntries = this.#pendingEntries.filter((other) => other !== entry);
      this.#updateView();
    }
  }

  #handleRemoteChange() {
    // An undo would overwrite the labels of the tab or program that changed them.
    if (JSON.stringify(this.#resource.data.segments) !== JSON.stringify(this.#savedSegments)) {
      [this.#undoStack, this.#redoStack] = [[], []];
    }
    this.#updateView();
  }

  #updateView() {
    const { data } = this.#resource;
    const { segments, drafts } = this.#pendingEntries
      .map(({ edit }) => edit)
      .reduce(previewEdit, data);
    this.#savedSegments = data.segments;
    this.update({ segments, drafts });
  }
}
