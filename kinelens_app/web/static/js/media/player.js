import { createButton, createLink, createSpinner } from "../components/widgets.js";
import { connection, requestJson } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { clamp } from "../core/format.js";
import { t } from "../core/i18n.js";
import { Observable } from "../core/observable.js";
import { ChunkStream } from "./chunk_stream.js";

const END_MARGIN_SECONDS = 0.02;
const SPEEDS = [0.25, 0.5, 1, 1.5, 2, 4, 8, 16];
const STATE_EVENTS = ["play", "pause", "seeking", "seeked", "waiting", "canplay", "ratechange"];

/** Plays one recording at a time. Notifies on each state change, and each frame while playing. */
export class Player extends Observable {
  recordingId = null;
  playback = null;
  #video = h("video", { playsinline: true, onclick: () => this.togglePlayback() });
  #overlay = h(".player-overlay");
  element = h(".player", this.#video, this.#overlay);
  #sourceController = null;
  #stream = null;
  #error = null;
  // The position until the video has metadata, and after an error.
  #requestedTime = 0;
  #range = null;
  #animationFrameId = 0;

  constructor(signal) {
    super();
    const video = this.#video;
    video.muted = true;
    for (const type of STATE_EVENTS) video.addEventListener(type, () => this.#handleUpdate());
    // Animation frames stop in a hidden tab, where a range must still end.
    video.addEventListener("timeupdate", () => this.#handleUpdate());
    video.addEventListener("loadedmetadata", () => (video.currentTime = this.#requestedTime));
    video.addEventListener("error", () => this.#handleMediaError());
    connection.subscribe(() => this.#error && !connection.isLost && this.#reload(), signal);
    signal.addEventListener("abort", () => this.#unload());
  }

  get time() {
    return this.#video.readyState ? this.#video.currentTime : this.#requestedTime;
  }

  get duration() {
    return this.playback?.duration ?? 0;
  }

  get isPlaying() {
    return !this.#video.paused;
  }

  get speed() {
    return this.#video.playbackRate;
  }

  /** Resolves to whether the recording is loaded: false after an error or a later call. */
  async load(recordingId, time = 0) {
    this.#unload();
    const { signal } = (this.#sourceController = new AbortController());
    this.#requestedTime = time;
    this.#setError(null);
    this.update({ recordingId, playback: null });
    try {
      const url = `/api/recordings/${recordingId}/playback`;
      this.playback = await requestJson("GET", url, null, signal);
    } catch (error) {
      if (!signal.aborted) this.#setError(error);
      return false;
    }
    if (this.playback.direct_url) this.#video.src = this.playback.direct_url;
    else this.#startStream();
    this.#handleUpdate();
    return true;
  }

  seek(time) {
    this.#range = null;
    this.#requestedTime = clamp(time, 0, this.playback ? this.duration : Infinity);
    if (this.#video.readyState) this.#video.currentTime = this.#requestedTime;
    this.#stream?.fillBuffer();
    this.notify();
  }

  play() {
    // A pause or a new source rejects the promise. Media errors arrive as events.
    if (this.playback && !this.#error) this.#video.play().catch(() => {});
  }

  pause() {
    this.#range = null;
    this.#video.pause();
  }

  togglePlayback() {
    if (this.isPlaying) this.pause();
    else this.play();
  }

  /** `onEnd` is called if playback reaches `end` without an interruption. */
  playRange(start, end, onEnd) {
    this.seek(start);
    this.#range = { end, onEnd };
    this.play();
  }

  changeSpeed(step) {
    const speed = SPEEDS[clamp(SPEEDS.indexOf(this.speed) + step, 0, SPEEDS.length - 1)];
    this.#video.defaultPlaybackRate = this.#video.playbackRate = speed;
  }

  #handleUpdate() {
    const video = this.#video;
    if (this.#range && (this.time >= this.#range.end || video.ended)) {
      const { end, onEnd } = this.#range;
      this.pause();
      if (onEnd) onEnd();
      // Playback overshoots into the next action, which would be mistaken for this one.
      else this.seek(end - END_MARGIN_SECONDS);
    }
    const isReady = video.readyState > (video.paused ? 1 : 2) && !video.seeking;
    this.element.dataset.state = this.#error ? "failed" : isReady ? "ready" : "loading";
    this.notify();
    cancelAnimationFrame(this.#animationFrameId);
    if (this.isPlaying) this.#animationFrameId = requestAnimationFrame(() => this.#handleUpdate());
  }

  #startStream() {
    this.#stream = new ChunkStream({
      video: this.#video,
      recordingId: this.recordingId,
      playback: this.playback,
      getTime: () => this.time,
      onError: (error) => this.#setError(error),
      signal: this.#sourceController.signal,
    });
  }

  #handleMediaError() {
    this.#requestedTime = this.time;
    if (this.#stream) this.#setError(new Error(t("player.decode_error")));
    else if (this.playback) this.#startStream();
  }

  #setError(error) {
    this.#error = error;
    if (error) {
      this.#requestedTime = this.time;
      this.#unload();
    }
    const isMissing = error?.code === "recording_missing";
    const content = error && [
      h("strong", t("player.error_title")),
      h("p", error.message),
      h(
        ".row",
        isMissing && createLink(t("recordings.relink"), "#/recordings", { variant: "primary" }),
        createButton(t("common.retry"), () => this.#reload()),
      ),
    ];
    render(this.#overlay, content || createSpinner());
    this.#handleUpdate();
  }

  #reload() {
    return this.load(this.recordingId, this.time);
  }

  #unload() {
    this.#sourceController?.abort();
    this.#stream = this.#range = null;
    this.#video.removeAttribute("src");
    this.#video.load();
  }
}
