// Toasts, and the report of errors that no screen handles.

import { h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { showMessage } from "./dialog.js";
import { createNotice } from "./widgets.js";

const TOAST_DURATION_MS = 5000;

const toastContainer = h(".toasts", { role: "status" });

export function showToast(message, tone = "success") {
  const toast = createNotice(tone, message);
  toastContainer.append(toast);
  setTimeout(() => toast.remove(), TOAST_DURATION_MS);
}

function reportError(error) {
  if (error.isReported || error.name === "AbortError") return;
  if (error.code === "conflict") showMessage(t("conflict.title"), h("p", t("conflict.message")));
  else if (error.code === "not_ready") showMessage(t("error.not_ready"), h("p", error.message));
  else showMessage(t("error.title"), h("p", error.message));
}

/** Event handlers leave their errors unhandled, so that none can fail without a message. */
export function installNotifications() {
  document.body.append(toastContainer);
  addEventListener("unhandledrejection", (event) => {
    if (event.reason.code) event.preventDefault();
    reportError(event.reason);
  });
}
