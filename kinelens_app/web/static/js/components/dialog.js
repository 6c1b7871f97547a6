// Modal dialogs.

import { h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { refreshStatus } from "../core/status.js";
import { createButton, createIconButton } from "./widgets.js";

/** Return `{element, body, footer, signal, close, closed}`. `closed` has `close`'s argument. */
export function openDialog({ title, variant, content, isDismissible = true }) {
  const controller = new AbortController();
  const { promise: closed, resolve } = Promise.withResolvers();
  const close = (value) => {
    if (controller.signal.aborted) return;
    element.close();
    element.remove();
    controller.abort();
    resolve(value);
    // Apply the changes that the dialog deferred, before the next edit meets an old revision.
    refreshStatus().catch(() => {});
  };
  const closeButton = isDismissible && createIconButton("close", t("common.close"), () => close());
  // With the focus on the body, a key that was meant for the screen activates no button.
  const body = h(".dialog-body", { tabindex: -1 }, content);
  const footer = h("footer");
  const attributes = {
    class: variant,
    "aria-label": title,
    closedby: isDismissible ? null : "none",
    onclose: () => close(),
  };
  const element = h("dialog", attributes, h("header", h("h2", title), closeButton), body, footer);
  document.body.append(element);
  element.showModal();
  (body.querySelector("[autofocus]") ?? body).focus();
  return { element, body, footer, signal: controller.signal, close, closed };
}

export async function confirmAction({ title, message, confirmLabel, cancelLabel, isDestructive }) {
  const dialog = openDialog({ title, content: h("p", message) });
  const variant = isDestructive ? "destructive" : "primary";
  dialog.footer.append(
    createButton(cancelLabel ?? t("common.cancel"), () => dialog.close(false)),
    createButton(confirmLabel, () => dialog.close(true), { variant }),
  );
  return Boolean(await dialog.closed);
}

export function addCloseButton(dialog, label = t("common.done")) {
  dialog.footer.append(createButton(label, () => dialog.close(), { variant: "primary" }));
}

export function showMessage(title, content) {
  addCloseButton(openDialog({ title, content, variant: "live" }), t("common.ok"));
}
