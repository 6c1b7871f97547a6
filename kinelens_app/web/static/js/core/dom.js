// Element construction. Strings become text nodes, so users' text is never parsed as HTML.

const PROPERTY_NAMES = new Set(["value", "checked", "selected", "indeterminate"]);
const FOCUSABLE_SELECTOR = "a[href], button, input, select, textarea, [tabindex]";

const deferredRenders = new Map();
let pressedElement = null;

addEventListener("pointerdown", (event) => {
  if (event.button === 0) pressedElement = event.target.closest("a, button");
});
for (const type of ["pointerup", "pointercancel"]) {
  addEventListener(type, () => {
    pressedElement = null;
    setTimeout(() => [...deferredRenders].forEach(([root, children]) => render(root, children)));
  });
}

function flattenChildren(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}

/** Hyperscript: `h("a.button", {href, onclick}, "text", child)`. The attributes are optional. */
export function h(selector, ...children) {
  const [tagName, ...classNames] = selector.split(".");
  const element = document.createElement(tagName || "div");
  element.classList.add(...classNames);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  element.append(...flattenChildren(children));
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") setStyle(element, value);
    else if (PROPERTY_NAMES.has(name)) element[name] = value;
    else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value === false) continue;
    else if (name === "class") element.classList.add(...value.split(" ").filter(Boolean));
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

/** The content security policy forbids `style` attributes, but not the CSS object model. */
export function setStyle(element, style) {
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
}

/** Replace the children of `root`, keeping the focus and the offsets of `.scroll` elements. */
export function render(root, ...children) {
  deferredRenders.delete(root);
  if (root.contains(pressedElement)) {
    // Replacing a button between pointerdown and pointerup would lose its click.
    deferredRenders.set(root, children);
    return;
  }
  const activeElement = document.activeElement;
  const focusIndex = [...root.querySelectorAll(FOCUSABLE_SELECTOR)].indexOf(activeElement);
  const scrollOffsets = [...root.querySelectorAll(".scroll")].map((element) => element.scrollTop);
  root.replaceChildren(...flattenChildren(children));
  root.querySelectorAll(".scroll").forEach((element, index) => {
    if (scrollOffsets[index]) element.scrollTop = scrollOffsets[index];
  });
  const replacement = root.querySelectorAll(FOCUSABLE_SELECTOR)[focusIndex];
  if (replacement?.tagName === activeElement?.tagName) replacement?.focus({ preventScroll: true });
}

/** Follow the drag that `startEvent` begins. `onEnd` receives whether the pointer moved. */
export function trackDrag(element, startEvent, { onMove, onEnd, onCancel }) {
  const controller = new AbortController();
  const options = { signal: controller.signal };
  let hasMoved = false;
  const handleMove = (event) => {
    const distance = Math.hypot(event.x - startEvent.x, event.y - startEvent.y);
    hasMoved ||= distance > 3;
    if (hasMoved) onMove(event);
  };
  const handleEnd = (event) => {
    controller.abort();
    delete element.dataset.dragging;
    if (event.type === "pointerup") onEnd?.(hasMoved);
    else onCancel?.();
  };
  element.dataset.dragging = "";
  element.setPointerCapture(startEvent.pointerId);
  element.addEventListener("pointermove", handleMove, options);
  element.addEventListener("pointerup", handleEnd, options);
  element.addEventListener("pointercancel", handleEnd, options);
}

/** The CSS position of a box that is given in fractions of its parent. */
export function toBoxStyle({ x, y, width, height }) {
  const toPercent = (fraction) => `${100 * fraction}%`;
  return {
    left: toPercent(x),
    top: toPercent(y),
    width: toPercent(width),
    height: toPercent(height),
  };
}
