import { Observable } from "../../core/observable.js";

/** The spot check of one lesson. It shows the next student before an answer's response arrives. */
export class CheckSession extends Observable {
  /** The interval when the page opened, against which the user sees it narrow. */
  initialInterval;
  #pendingIndices = new Set();
  #isWithdrawing = false;

  constructor(resource, signal) {
    super();
    this.resource = resource;
    this.initialInterval = resource.data.result.score_ci95;
    resource.subscribe(() => this.notify(), signal);
  }

  get check() {
    return this.resource.data;
  }

  get upcomingItems() {
    if (this.#isWithdrawing) return [];
    return this.check.items.filter(({ index }) => !this.#pendingIndices.has(index));
  }

  get canGoBack() {
    return (
      !this.#isWithdrawing && (this.check.last_index !== null || this.#pendingIndices.size > 0)
    );
  }

  async answer({ index }, behaviour) {
    this.#pendingIndices.add(index);
    this.notify();
    try {
      await this.resource.edit("PUT", `${this.resource.url}/${index}`, { behaviour });
    } finally {
      this.#pendingIndices.delete(index);
      this.notify();
    }
  }

  async goBack() {
    if (!this.canGoBack) return;
    this.#isWithdrawing = true;
    this.notify();
    try {
      await this.resource.edit("PUT", () => `${this.resource.url}/${this.check.last_index}`, {
        behaviour: null,
      });
    } finally {
      this.#isWithdrawing = false;
      this.notify();
    }
  }
}
