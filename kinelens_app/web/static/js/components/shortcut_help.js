// Shows the shortcuts that have a `title`.

import { h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { bindShortcuts } from "../core/shortcuts.js";
import { openDialog } from "./dialog.js";
import { createButton, createKey } from "./widgets.js";

const HELP_KEY = "Shift+Slash";

function createShortcut({ keys, shownKeys = keys, title }) {
  return h("li", h("span.keys", shownKeys.map(createKey)), h("span", title));
}

/** Bind a screen's shortcuts. Return a bar of those with `isPrimary`, which opens the full list. */
export function createShortcutBar(getShortcuts, signal) {
  const shortcuts = getShortcuts().filter(({ title }) => title);
  const openHelp = () => {
    const content = h("ul.shortcut-list", shortcuts.map(createShortcut));
    openDialog({ title: t("shortcut.all"), content, variant: "medium live" });
  };
  bindShortcuts(() => [...getShortcuts(), { keys: [HELP_KEY], run: openHelp }], signal);
  return h(
    ".shortcut-bar",
    h("ul", shortcuts.filter(({ isPrimary }) => isPrimary).map(createShortcut)),
    createButton(t("shortcut.all"), openHelp, { variant: "quiet small", key: HELP_KEY }),
  );
}
