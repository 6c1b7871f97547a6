import { getFrameUrl } from "../core/api.js";

// Browsers open six connections per host. The others stay free for edits and video chunks.
const MAX_CONCURRENT_REQUESTS = 2;
const MAX_CACHED_IMAGES = 600;
const IMAGE_WIDTH = 160;

/** Loads the thumbnails that are visible now, and drops the requests for any others. */
export class ThumbnailCache {
  #images = new Map();
  #pendingTimes = [];
  #requestCount = 0;

  constructor(recordingId, onLoad) {
    Object.assign(this, { recordingId, onLoad });
  }

  /** Return an image for each of `times`, or null where none is loaded. */
  getImages(times) {
    this.#pendingTimes = [...new Set(times)].filter((time) => !this.#images.has(time));
    this.#requestImages();
    return times.map((time) => this.#images.get(time) ?? null);
  }

  #requestImages() {
    while (this.#requestCount < MAX_CONCURRENT_REQUESTS && this.#pendingTimes.length) {
      const time = this.#pendingTimes.shift();
      const image = new Image();
      this.#requestCount++;
      this.#images.set(time, null);
      if (this.#images.size > MAX_CACHED_IMAGES)
        this.#images.delete(this.#images.keys().next().value);
      image.onload = image.onerror = ({ type }) => {
        this.#requestCount--;
        if (type === "load") this.#images.set(time, image);
        this.onLoad();
      };
      image.src = getFrameUrl(this.recordingId, time, IMAGE_WIDTH, true);
    }
  }
}
