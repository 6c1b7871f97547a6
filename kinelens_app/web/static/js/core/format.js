import { getLanguage, t } from "./i18n.js";

export const NO_VALUE = "–";

export function clamp(value, min, max) {
  return Math.min(Math.max(value, min), max);
}

/** `m:ss` or `h:mm:ss`, with `decimals` digits after the seconds. */
export function formatTime(seconds, decimals = 0) {
  const rounded = Number(Math.max(0, seconds).toFixed(decimals));
  const hours = Math.floor(rounded / 3600);
  const minutes = Math.floor(rounded / 60) % 60;
  const secondsText = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  if (!hours) return `${minutes}:${secondsText}`;
  return `${hours}:${String(minutes).padStart(2, "0")}:${secondsText}`;
}

export function formatTimeRange({ start, end }, decimals = 0) {
  return `${formatTime(start, decimals)} – ${formatTime(end, decimals)}`;
}

export function formatDuration(seconds) {
  if (seconds < 90) return t("unit.seconds", { value: Math.round(seconds) });
  if (seconds < 5400) return t("unit.minutes", { value: formatNumber(seconds / 60, 1) });
  return t("unit.hours", { value: formatNumber(seconds / 3600, 1) });
}

export function formatNumber(value, maxDecimals = 2) {
  return String(Number(value.toFixed(maxDecimals)));
}

export function formatPercent(fraction) {
  return fraction == null ? NO_VALUE : `${Math.round(100 * fraction)}%`;
}

export function formatMetres(value) {
  return value == null ? NO_VALUE : t("unit.metres", { value: formatNumber(value) });
}

export function formatBytes(byteCount) {
  if (byteCount >= 1e9) return `${formatNumber(byteCount / 1e9, 1)} GB`;
  if (byteCount >= 1e6) return `${formatNumber(byteCount / 1e6, 1)} MB`;
  return `${Math.ceil(byteCount / 1e3)} kB`;
}

export function formatTimestamp(unixSeconds) {
  const options = { dateStyle: "medium", timeStyle: "short" };
  return new Date(1000 * unixSeconds).toLocaleString(getLanguage(), options);
}

export function formatList(items) {
  return items.join(t("common.list_separator"));
}

export function removeExtension(fileName) {
  return fileName.replace(/\.[^.]+$/, "");
}
