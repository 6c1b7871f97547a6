import { ApiError, requestJson } from "./api.js";
import { t } from "./i18n.js";
import { Observable } from "./observable.js";
import { sendEdit, trackSave } from "./saving.js";

function resolveValue(value) {
  return typeof value === "function" ? value() : value;
}

/** A JSON document on the server. Subscribers receive `{isRemote}`: false for this tab's edits. */
export class Resource extends Observable {
  data = null;
  #queue = Promise.resolve();
  #pendingCount = 0;
  #failureCount = 0;
  #requestCount = 0;

  constructor(url) {
    super();
    this.url = url;
  }

  async load() {
    // A pending edit returns the whole document, and must keep the revision that the user saw.
    if (!this.#pendingCount) await this.#fetchData();
    return this;
  }

  /**
   * Queue an edit, which is sent with the revision that the previous one returned.
   * `url` and `body` may be functions, which are evaluated at that time.
   */
  edit(method, url, body) {
    const failureCount = this.#failureCount;
    this.#pendingCount++;
    this.#requestCount++;
    const result = this.#queue.then(async () => {
      try {
        if (failureCount === this.#failureCount) return await this.#send(method, url, body);
        // This edit was made on top of one that failed.
        throw Object.assign(new ApiError("discarded", t("save.failed")), { isReported: true });
      } finally {
        this.#pendingCount--;
      }
    });
    this.#queue = result.catch(() => {});
    return trackSave(result);
  }

  async #send(method, url, body) {
    const { revision } = this.data;
    const query = method === "DELETE" ? `?${new URLSearchParams({ revision })}` : "";
    try {
      const content = { ...resolveValue(body), revision };
      this.data = await sendEdit(method, resolveValue(url) + query, content);
    } catch (error) {
      await this.#fetchData().catch(() => {});
      this.#failureCount++;
      throw error;
    }
    this.notify({ isRemote: false });
    return this.data;
  }

  async #fetchData() {
    const requestIndex = ++this.#requestCount;
    const data = await requestJson("GET", this.url);
    const isOutdated = this.data && requestIndex !== this.#requestCount;
    if (isOutdated || JSON.stringify(data) === JSON.stringify(this.data)) return;
    this.data = data;
    this.notify({ isRemote: true });
  }
}
