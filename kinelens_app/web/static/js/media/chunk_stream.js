import { fetchResponse, throwConnectionError } from "../core/api.js";

const MAX_PREFETCH_CHUNKS = 6;
const RETAINED_CHUNKS = 8;

function waitForEvent(target, type) {
  return new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));
}

/** Feeds a video element the transcoded chunks around its position, through MediaSource. */
export class ChunkStream {
  #mediaSource = new MediaSource();
  #sourceBuffer = null;
  #bufferedIndices = new Set();
  #request = null;
  #isFilling = false;

  constructor({ video, recordingId, playback, getTime, onError, signal }) {
    Object.assign(this, { video, recordingId, playback, getTime, onError, signal });
    const url = (video.src = URL.createObjectURL(this.#mediaSource));
    waitForEvent(this.#mediaSource, "sourceopen")
      .then(() => {
        URL.revokeObjectURL(url);
        if (signal.aborted) return;
        this.#mediaSource.duration = playback.duration;
        this.#sourceBuffer = this.#mediaSource.addSourceBuffer(playback.mime_type);
        this.fillBuffer();
      })
      .catch(onError);
    for (const type of ["seeking", "timeupdate", "waiting", "ratechange"]) {
      video.addEventListener(type, () => this.fillBuffer(), { signal });
    }
  }

  async fillBuffer() {
    if (this.#request && this.#request.index !== this.#findMissingIndex()) {
      this.#request.controller.abort();
    }
    if (this.#isFilling || !this.#sourceBuffer) return;
    this.#isFilling = true;
    try {
      let index;
      while (!this.signal.aborted && (index = this.#findMissingIndex()) !== undefined) {
        const bytes = await this.#fetchChunk(index);
        if (bytes) await this.#appendChunk(index, bytes);
      }
    } catch (error) {
      if (!this.signal.aborted) this.onError(error);
    } finally {
      this.#isFilling = false;
    }
  }

  #getCurrentIndex() {
    const { chunk_seconds: chunkSeconds, chunk_count: chunkCount } = this.playback;
    return Math.min(Math.floor(this.getTime() / chunkSeconds), chunkCount - 1);
  }

  #findMissingIndex() {
    const { paused, playbackRate } = this.video;
    const prefetchCount = paused ? 1 : Math.min(1 + Math.ceil(playbackRate), MAX_PREFETCH_CHUNKS);
    const firstIndex = this.#getCurrentIndex();
    const lastIndex = Math.min(firstIndex + prefetchCount, this.playback.chunk_count - 1);
    for (let index = firstIndex; index <= lastIndex; index++) {
      if (!this.#bufferedIndices.has(index)) return index;
    }
    return undefined;
  }

  /** Return null if a seek made the chunk unnecessary. */
  async #fetchChunk(index) {
    const controller = new AbortController();
    const signal = AbortSignal.any([controller.signal, this.signal]);
    this.#request = { index, controller };
    try {
      const url = `/api/recordings/${this.recordingId}/chunks/${index}`;
      return await (await fetchResponse(url, { signal })).arrayBuffer().catch(throwConnectionError);
    } catch (error) {
      if (signal.aborted) return null;
      throw error;
    } finally {
      this.#request = null;
    }
  }

  async #appendChunk(index, bytes) {
    const { chunk_seconds: chunkSeconds, chunk_count: chunkCount } = this.playback;
    for (const bufferedIndex of this.#bufferedIndices) {
      if (Math.abs(bufferedIndex - this.#getCurrentIndex()) <= RETAINED_CHUNKS) continue;
      this.#bufferedIndices.delete(bufferedIndex);
      // The margin keeps rounding from removing the next chunk's key frame.
      const start = bufferedIndex * chunkSeconds;
      this.#sourceBuffer.remove(start, start + chunkSeconds - 0.005);
      await waitForEvent(this.#sourceBuffer, "updateend");
    }
    this.#sourceBuffer.timestampOffset = index * chunkSeconds;
    this.#sourceBuffer.appendBuffer(bytes);
    await waitForEvent(this.#sourceBuffer, "updateend");
    this.#bufferedIndices.add(index);
    // The decoder withholds the last frames until the stream ends. A later append reopens it.
    if (this.#bufferedIndices.has(chunkCount - 1)) this.#mediaSource.endOfStream();
  }
}
