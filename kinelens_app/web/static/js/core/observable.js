/** State that notifies its subscribers of changes. */
export class Observable extends EventTarget {
  /** Call `listener` after each change, until `signal` aborts. */
  subscribe(listener, signal) {
    this.addEventListener("change", (event) => listener(event.detail), { signal });
  }

  notify(detail) {
    this.dispatchEvent(new CustomEvent("change", { detail }));
  }

  update(fields) {
    Object.assign(this, fields);
    this.notify();
  }
}
