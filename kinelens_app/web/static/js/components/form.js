// Forms in dialogs.

import { h, render } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { openDialog } from "./dialog.js";
import { createButton, createNotice } from "./widgets.js";

export function createField(label, control, hint) {
  return h(".field", h("label", h("span", label), control), hint && h("small", hint));
}

/** `suggestions` are offered for completion. */
export function createTextField(label, name, value, { hint, suggestions, ...attributes } = {}) {
  const list = suggestions && `${name}-suggestions`;
  const input = h("input", { name, value: value ?? "", list, autocomplete: "off", ...attributes });
  const field = createField(label, input, hint);
  const options = [...new Set(suggestions?.filter(Boolean))].map((text) => h("option", text));
  if (list) field.append(h("datalist", { id: list }, options));
  return field;
}

export function createLengthField(label, name, value, options) {
  return createTextField(label, name, value, {
    type: "number",
    min: 0.01,
    step: "any",
    ...options,
  });
}

function readValues(form) {
  const values = {};
  for (const control of form.elements) {
    if (!control.name || (control.type === "radio" && !control.checked)) continue;
    const text = control.value.trim();
    values[control.name] = text && control.type === "number" ? Number(text) : text || null;
  }
  return values;
}

/** `onSubmit` receives the named controls' values, null where empty. An error is shown inline. */
export function openForm({ title, content, submitLabel = t("common.save"), onSubmit }) {
  const errorSlot = h(".slot");
  const form = h("form.stack", content, errorSlot, h("button", { hidden: true }));
  const submit = async () => {
    if (!form.reportValidity()) return;
    try {
      await onSubmit(readValues(form));
      dialog.close();
    } catch (error) {
      const message = error.code === "conflict" ? t("conflict.form") : error.message;
      render(errorSlot, createNotice("danger", message));
      errorSlot.scrollIntoView({ block: "nearest" });
    }
  };
  const submitButton = createButton(submitLabel, submit, { variant: "primary" });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submitButton.click();
  });
  const dialog = openDialog({ title, content: form });
  dialog.footer.append(
    createButton(t("common.cancel"), () => dialog.close()),
    submitButton,
  );
}
