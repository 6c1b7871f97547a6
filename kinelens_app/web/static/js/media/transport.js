// The player's buttons and keys.

import { createIcon } from "../components/icons.js";
import { createIconButton } from "../components/widgets.js";
import { h, render } from "../core/dom.js";
import { formatTime } from "../core/format.js";
import { t } from "../core/i18n.js";

const DEFAULT_FRAME_RATE = 25;

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Play, time and speed, then `content`, then the zoom of `timeline`. */
export function createTransport(player, timeline, ...content) {
  const playButton = createIconButton("play", t("player.play"), () => player.togglePlayback(), {
    variant: "icon-only primary round",
  });
  const timeText = h("strong");
  const durationText = h("span.muted");
  const speedText = h("span.speed", { title: t("player.speed") });
  let wasPlaying = false;
  const update = () => {
    setText(timeText, formatTime(player.time, 1));
    setText(durationText, ` / ${formatTime(player.duration)}`);
    setText(speedText, `${player.speed}×`);
    if (wasPlaying === player.isPlaying) return;
    wasPlaying = player.isPlaying;
    playButton.title = playButton.ariaLabel = wasPlaying ? t("player.pause") : t("player.play");
    render(playButton, createIcon(wasPlaying ? "pause" : "play"));
  };
  player.subscribe(update);
  update();
  return h(
    ".transport",
    playButton,
    h("span.clock", timeText, durationText),
    h(
      ".stepper",
      createIconButton("subtract", t("player.slower"), () => player.changeSpeed(-1)),
      speedText,
      createIconButton("add", t("player.faster"), () => player.changeSpeed(1)),
    ),
    h(".row.grow", content),
    h(
      ".stepper",
      createIconButton("subtract", t("timeline.zoom_out"), () => timeline.zoom(2)),
      createIconButton("fit", t("timeline.zoom_fit"), () => timeline.zoom(Infinity)),
      createIconButton("add", t("timeline.zoom_in"), () => timeline.zoom(0.5)),
    ),
  );
}

export function getPlayerShortcuts(player, timeline) {
  const createSeekShortcut = (keys, seconds, title, isPrimary) => ({
    keys,
    title,
    isPrimary,
    repeats: true,
    run: (index) => player.seek(player.time + (index ? seconds : -seconds)),
  });
  const frameSeconds = 1 / (player.playback?.frame_rate || DEFAULT_FRAME_RATE);
  return [
    {
      keys: ["Space"],
      title: t("shortcut.play"),
      isPrimary: true,
      run: () => player.togglePlayback(),
    },
    createSeekShortcut(["ArrowLeft", "ArrowRight"], 1, t("shortcut.seek_second"), true),
    createSeekShortcut(["Shift+ArrowLeft", "Shift+ArrowRight"], 10, t("shortcut.seek_ten_seconds")),
    createSeekShortcut(["Comma", "Period"], frameSeconds, t("shortcut.seek_frame")),
    {
      keys: ["S", "F"],
      title: t("shortcut.speed"),
      isPrimary: true,
      run: (index) => player.changeSpeed(index ? 1 : -1),
    },
    {
      keys: ["Minus", "Equal"],
      title: t("shortcut.zoom"),
      repeats: true,
      run: (index) => timeline.zoom(index ? 0.5 : 2),
    },
  ];
}
