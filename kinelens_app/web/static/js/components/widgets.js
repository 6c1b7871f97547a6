// Stateless building blocks. A `tone` is "success", "warning", "danger", "info" or "neutral".

import { h } from "../core/dom.js";
import { getClassTitle, t } from "../core/i18n.js";
import { getClassColor } from "../core/project.js";
import { formatKey } from "../core/shortcuts.js";
import { createIcon } from "./icons.js";

const TONE_ICONS = { success: "success", warning: "alert", danger: "alert" };

export function createKey(key) {
  return h("kbd", key === "Space" ? t("key.space") : formatKey(key));
}

/** While a promise from `onClick` is pending, the button shows it and ignores clicks. */
export function createButton(label, onClick, { variant, icon, key, ...attributes } = {}) {
  const handleClick = async () => {
    if (button.ariaBusy) return;
    const result = onClick();
    if (!(result instanceof Promise)) return;
    button.ariaBusy = "true";
    await result.finally(() => (button.ariaBusy = null));
  };
  const keyHint = key && createKey(key);
  keyHint?.setAttribute("aria-hidden", "true");
  const button = h(
    "button.button",
    { type: "button", class: variant, onclick: handleClick, ...attributes },
    icon && createIcon(icon),
    label && h("span", label),
    keyHint,
  );
  return button;
}

export function createIconButton(icon, label, onClick, attributes = {}) {
  const options = { variant: "icon-only", icon, title: label, "aria-label": label };
  return createButton(null, onClick, { ...options, ...attributes });
}

export function createLink(label, href, { variant, icon, ...attributes } = {}) {
  const content = [icon && createIcon(icon), h("span", label)];
  return h("a.button", { href, class: variant, ...attributes }, content);
}

export function createBadge(text, tone = "neutral") {
  return h("span.badge", { class: tone }, text);
}

export function createSpinner() {
  return h("span.spinner", { role: "img", "aria-label": t("common.loading") });
}

/** A null `fraction` is indeterminate. */
export function createProgressBar(fraction, label) {
  return h("progress", { max: 1, value: fraction, "aria-label": label });
}

export function createNotice(tone, message, ...actions) {
  const attributes = { class: tone, role: tone === "danger" ? "alert" : null };
  const icon = createIcon(TONE_ICONS[tone] ?? "info");
  return h(".notice", attributes, icon, h(".grow", message), actions);
}

export function createEmptyState({ icon, title, message, actions }) {
  return h(
    ".empty-state",
    h(".emblem", { class: icon === "alert" && "danger" }, createIcon(icon)),
    h("h2", title),
    h("p", message),
    h(".row", actions),
  );
}

export function createSwatch(className) {
  return h("span.swatch", { style: { background: getClassColor(className) } });
}

export function createClassName(className) {
  const title = getClassTitle(className);
  return h("span.class-name", createSwatch(className), h("span.truncate", { title }, title));
}

export function createStatistic(label, value) {
  return h(".statistic", h("span.muted", label), h("strong", value));
}

/** `tabs` is `[{id, title, count?}]`. Each links to `#/PATH/ID`. */
export function createTabs(path, tabs, currentId) {
  const links = tabs.map(({ id, title, count }) =>
    h(
      "a",
      { href: `#/${path}/${id}`, "aria-current": id === currentId ? "page" : null },
      title,
      count > 0 && h("span.count", count),
    ),
  );
  return h("nav.tabs", links);
}

/** `columns` is `[{title, getCell, class?}]`. */
export function createTable(columns, rows) {
  const createRow = (row) =>
    h(
      "tr",
      columns.map((column) => h("td", { class: column.class }, column.getCell(row))),
    );
  const headers = columns.map((column) => h("th", { class: column.class }, column.title));
  return h(
    ".card.table",
    h("table", h("thead", h("tr", headers)), h("tbody", rows.map(createRow))),
  );
}

/** `options` is `[[value, title]]`. */
export function createSelect(label, options, value, onChange) {
  const onchange = ({ target }) => onChange?.(target.value);
  const elements = options.map(([optionValue, title]) =>
    h("option", { value: optionValue }, title),
  );
  return h("select", { "aria-label": label, value, onchange }, elements);
}
