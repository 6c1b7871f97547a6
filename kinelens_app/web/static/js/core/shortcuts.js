// Keyboard shortcuts. They match `event.code`, because an input method rewrites `event.key`.

const CODE_ALIASES = {
  NumpadEnter: "Enter",
  NumpadAdd: "Equal",
  NumpadSubtract: "Minus",
};
const KEY_TITLES = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  BracketLeft: "[",
  BracketRight: "]",
  Comma: ",",
  Period: ".",
  Minus: "−",
  Equal: "+",
  Escape: "Esc",
  Delete: "Del",
  "Shift+Slash": "?",
};
const CHOICE_KEYS = [..."123456789QWERTYUIO"];

/** The key that selects the choice at `index`, or undefined if there are too many choices. */
export function getChoiceKey(index) {
  return CHOICE_KEYS[index];
}

export function formatKey(key) {
  return (
    KEY_TITLES[key] ??
    key
      .split("+")
      .map((part) => KEY_TITLES[part] ?? part)
      .join("+")
  );
}

/** Such as "A", "1", "Space" or "Ctrl+Shift+Z". */
function getKeyName(event) {
  const code = CODE_ALIASES[event.code] ?? event.code.replace(/^(Key|Digit|Numpad)/, "");
  const modifiers = [
    (event.ctrlKey || event.metaKey) && "Ctrl",
    event.altKey && "Alt",
    event.shiftKey && "Shift",
  ];
  return [...modifiers.filter(Boolean), code].join("+");
}

function isHandledByTarget(event, key) {
  if (event.target.closest("input, select, textarea")) return true;
  return ["Space", "Enter"].includes(key) && Boolean(event.target.closest("a, button"));
}

/**
 * `getShortcuts` returns `[{keys, run, title?, repeats?}]`. `run` receives the index of the key.
 * Only the shortcuts of the topmost dialog apply; `owner` is an element in it, or null.
 */
export function bindShortcuts(getShortcuts, signal, owner = null) {
  const handleKeyDown = (event) => {
    const topDialog = [...document.querySelectorAll("dialog[open]")].at(-1);
    const key = getKeyName(event);
    if (topDialog !== owner?.closest("dialog") || isHandledByTarget(event, key)) return;
    const shortcut = getShortcuts().find(({ keys }) => keys.includes(key));
    if (!shortcut) return;
    event.preventDefault();
    if (!event.repeat || shortcut.repeats) shortcut.run(shortcut.keys.indexOf(key));
  };
  document.addEventListener("keydown", handleKeyDown, { signal });
}

// After a mouse click, Space and Enter are shortcuts again instead of repeating the click.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail) event.target.closest("a, button")?.blur();
  },
  { capture: true },
);
