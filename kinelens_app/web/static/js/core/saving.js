// Sends edits, and tracks whether all of them are on disk.

import { confirmAction } from "../components/dialog.js";
import { connection, requestJson, sleep } from "./api.js";
import { t } from "./i18n.js";
import { Observable } from "./observable.js";

const RECONNECT_INTERVAL_MS = 1000;
const RETRYABLE_CODES = new Set(["disk_full", "file_locked", "busy"]);

class SaveState extends Observable {
  pendingCount = 0;
  hasFailed = false;

  /** "saved", "saving" or "failed". */
  get status() {
    if (this.hasFailed || (this.pendingCount && connection.isLost)) return "failed";
    return this.pendingCount ? "saving" : "saved";
  }
}

export const saveState = new SaveState();

/** Show "Saving" until `promise` settles, and "Not saved" if it rejects. */
export async function trackSave(promise) {
  saveState.update({ pendingCount: saveState.pendingCount + 1, hasFailed: false });
  try {
    return await promise;
  } catch (error) {
    saveState.hasFailed = true;
    throw error;
  } finally {
    saveState.update({ pendingCount: saveState.pendingCount - 1 });
  }
}

/** Repeat an edit until it is saved or refused. Its revision prevents a double application. */
export async function sendEdit(method, url, body) {
  for (;;) {
    try {
      return await requestJson(method, url, body);
    } catch (error) {
      if (error.code === "disconnected") await sleep(RECONNECT_INTERVAL_MS);
      else if (!RETRYABLE_CODES.has(error.code)) throw error;
      else if (!(await confirmRetry(error))) throw Object.assign(error, { isReported: true });
    }
  }
}

/** Save an edit that has no revision. */
export function saveEdit(method, url, body) {
  return trackSave(sendEdit(method, url, body));
}

async function confirmRetry(error) {
  saveState.update({ hasFailed: true });
  const shouldRetry = await confirmAction({
    title: t("save.failed_title"),
    message: error.message,
    confirmLabel: t("common.retry"),
    cancelLabel: t("save.discard"),
  });
  saveState.update({ hasFailed: !shouldRetry });
  return shouldRetry;
}

addEventListener("beforeunload", (event) => {
  if (saveState.pendingCount) event.preventDefault();
});
