import { openDialog } from "../../components/dialog.js";
import { createButton, createEmptyState, createSpinner } from "../../components/widgets.js";
import { h, render, setStyle, toBoxStyle } from "../../core/dom.js";
import { t } from "../../core/i18n.js";
import { bindShortcuts } from "../../core/shortcuts.js";
import { Player } from "../../media/player.js";

const PRELOADED_ITEM_COUNT = 4;
const CONTEXT_SECONDS = 2;

function createHighlight(box) {
  return h(".highlight", { style: toBoxStyle(box) });
}

/** Resolves once the image has loaded. */
async function loadFrame(src, alt, overlay) {
  const image = h("img", { src, alt });
  await new Promise((onload, onerror) => Object.assign(image, { onload, onerror }));
  const style = { "--aspect-ratio": image.naturalWidth / image.naturalHeight };
  return h(".frame-stage", h(".frame", { style }, image, overlay));
}

/** Play the seconds around an observation, for a posture that one frame leaves open. */
export async function playMoment({ recording_id: recordingId, time, box }) {
  const dialog = openDialog({ title: t("check.play"), variant: "wide live" });
  const player = new Player(dialog.signal);
  const frame = h(".frame", player.element, createHighlight(box));
  const start = Math.max(0, time - CONTEXT_SECONDS);
  const play = () => player.playRange(start, time + CONTEXT_SECONDS, () => player.seek(time));
  render(dialog.body, h(".frame-stage", frame));
  dialog.footer.append(
    createButton(t("check.replay"), play, { key: "P" }),
    createButton(t("common.close"), () => dialog.close(), { variant: "primary", key: "Escape" }),
  );
  bindShortcuts(() => [{ keys: ["P", "Space"], run: play }], dialog.signal, dialog.body);
  if (!(await player.load(recordingId, start))) return;
  setStyle(frame, { "--aspect-ratio": player.playback.width / player.playback.height });
  play();
}

/** The highlighted student, close up and in the whole frame. */
export class StudentView {
  element = h(".student-view");
  /** The item on screen, or null while it loads: an answer must be about a visible student. */
  visibleItem = null;
  #framesByUrl = new Map();
  #requestedUrl = null;

  /** Show the first of `items`, and preload the following ones. */
  async showItems(items) {
    const loadItem = (item) =>
      Promise.all([
        loadFrame(item.image_url, t("check.crop")),
        loadFrame(item.frame_url, t("check.frame"), createHighlight(item.box)),
      ]).catch(() => null);
    const entries = items
      .slice(0, PRELOADED_ITEM_COUNT)
      .map((item) => [item.image_url, this.#framesByUrl.get(item.image_url) ?? loadItem(item)]);
    this.#framesByUrl = new Map(entries);
    const url = items[0]?.image_url;
    if (url === this.#requestedUrl) return;
    this.#requestedUrl = url;
    this.#setContent(null, createSpinner());
    if (!url) return;
    const frames = await this.#framesByUrl.get(url);
    if (url !== this.#requestedUrl) return;
    if (frames) return this.#setContent(items[0], frames);
    const retry = () => {
      [this.#requestedUrl, this.#framesByUrl] = [null, new Map()];
      return this.showItems(items);
    };
    const texts = { title: t("check.image_error"), message: t("check.image_error_hint") };
    this.#setContent(
      null,
      createEmptyState({
        icon: "alert",
        ...texts,
        actions: createButton(t("common.retry"), retry),
      }),
    );
  }

  #setContent(item, content) {
    this.visibleItem = item;
    this.element.dataset.index = item?.index ?? "";
    render(this.element, content);
  }
}
