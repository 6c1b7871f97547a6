import { createIcon } from "../components/icons.js";
import { getFrameUrl } from "../core/api.js";
import { h, render, setStyle, toBoxStyle, trackDrag } from "../core/dom.js";
import { clamp } from "../core/format.js";
import { t } from "../core/i18n.js";

const MIN_SIZE = 0.008;
const KEY_STEP = 0.005;
const FRAME_WIDTH = 1280;
const CORNERS = ["top-left", "top-right", "bottom-left", "bottom-right"];
const KEY_DIRECTIONS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

function spanPoints(a, b) {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  return { x, y, width: Math.max(a.x, b.x) - x, height: Math.max(a.y, b.y) - y };
}

function moveBox(box, dx, dy) {
  return { x: clamp(box.x + dx, 0, 1 - box.width), y: clamp(box.y + dy, 0, 1 - box.height) };
}

/**
 * Draws, moves, resizes and deletes boxes on a frame, by pointer or keyboard.
 * Boxes are in fractions of the frame. One with a `seat` shows that number.
 */
export class BoxEditor {
  boxes = [];
  selectedIndex = -1;
  #image = h("img", { alt: t("boxes.frame"), draggable: "false" });
  #layer = h(".box-layer", { tabindex: -1 });
  #errorMessage = h(".frame-error", { hidden: true }, createIcon("alert"), t("boxes.frame_error"));
  #isKeyEditPending = false;

  constructor({ variant, isSingle, isNumbered, onChange, onSelect }) {
    Object.assign(this, { isSingle, isNumbered, onChange, onSelect });
    const frame = h(".frame", this.#image, this.#layer, this.#errorMessage);
    this.element = h(".frame-stage.box-editor", { class: variant }, frame);
    this.#image.onload = this.#image.onerror = ({ type }) => {
      const { naturalWidth, naturalHeight } = this.#image;
      this.#layer.hidden = type === "error";
      this.#errorMessage.hidden = type === "load";
      if (naturalHeight) setStyle(frame, { "--aspect-ratio": naturalWidth / naturalHeight });
    };
    this.#layer.addEventListener("pointerdown", (event) => this.#handlePointerDown(event));
    this.#layer.addEventListener("keydown", (event) => this.#handleKeyDown(event));
    this.#layer.addEventListener("keyup", () => this.#isKeyEditPending && this.#commit());
  }

  showFrame(recordingId, time) {
    this.#image.src = getFrameUrl(recordingId, time, FRAME_WIDTH);
  }

  setBoxes(boxes) {
    this.boxes = boxes.map((box) => ({ ...box }));
    this.#render();
  }

  addBox(geometry = { x: 0.42, y: 0.4, width: 0.16, height: 0.2 }) {
    if (this.isSingle) this.boxes = [];
    const seat = 1 + Math.max(0, ...this.boxes.map((box) => box.seat));
    this.selectedIndex = this.boxes.push(this.isNumbered ? { seat, ...geometry } : geometry) - 1;
    this.#commit();
  }

  deleteSelected() {
    this.boxes.splice(this.selectedIndex, 1);
    this.selectedIndex = -1;
    this.#commit();
  }

  /** The seat that already has the number `seat` takes the selected seat's number. */
  renumberSelected(seat) {
    const selectedBox = this.boxes[this.selectedIndex];
    const otherBox = this.boxes.find((box) => box.seat === seat);
    if (otherBox) otherBox.seat = selectedBox.seat;
    selectedBox.seat = seat;
    this.#commit();
  }

  #commit() {
    this.#isKeyEditPending = false;
    this.#render();
    this.#layer.children[this.selectedIndex]?.focus();
    this.onChange(this.boxes.map((box) => ({ ...box })));
  }

  #render() {
    const elements = this.boxes.map((box, index) =>
      h(
        ".box",
        {
          tabindex: 0,
          role: "group",
          "aria-label": t("boxes.box", { number: box.seat ?? index + 1 }),
          style: toBoxStyle(box),
          onfocus: () => this.#select(index),
        },
        this.isNumbered && h("span.box-number", box.seat),
        CORNERS.map((corner) => h("span.handle", { class: corner, "data-corner": corner })),
      ),
    );
    render(this.#layer, elements);
    this.#select(this.selectedIndex < this.boxes.length ? this.selectedIndex : -1);
  }

  #select(selectedIndex) {
    this.selectedIndex = selectedIndex;
    [...this.#layer.children].forEach((element, index) => {
      element.classList.toggle("selected", index === selectedIndex);
    });
    this.onSelect(this.boxes[selectedIndex]);
  }

  #toPoint(event) {
    const { left, top, width, height } = this.#layer.getBoundingClientRect();
    return { x: clamp((event.x - left) / width, 0, 1), y: clamp((event.y - top) / height, 0, 1) };
  }

  #handlePointerDown(event) {
    if (event.button !== 0) return;
    const index = [...this.#layer.children].indexOf(event.target.closest(".box"));
    const box = this.boxes[index];
    const { corner } = event.target.dataset;
    const origin = this.#toPoint(event);
    const anchor = corner
      ? {
          x: box.x + (corner.endsWith("left") ? box.width : 0),
          y: box.y + (corner.startsWith("top") ? box.height : 0),
        }
      : origin;
    this.#select(index);
    const element = this.#layer.children[index] ?? h(".box");
    let geometry = null;
    trackDrag(this.#layer, event, {
      onMove: (moveEvent) => {
        const point = this.#toPoint(moveEvent);
        const isMove = box && !corner;
        geometry = isMove
          ? { ...box, ...moveBox(box, point.x - origin.x, point.y - origin.y) }
          : spanPoints(anchor, point);
        if (!element.parentNode) this.#layer.append(element);
        setStyle(element, toBoxStyle(geometry));
      },
      onEnd: (hasMoved) => {
        if (!hasMoved) return;
        if (Math.min(geometry.width, geometry.height) < MIN_SIZE) return this.#render();
        if (!box) return this.addBox(geometry);
        Object.assign(this.boxes[index], geometry);
        this.#commit();
      },
      onCancel: () => this.#render(),
    });
  }

  #handleKeyDown(event) {
    const box = this.boxes[this.selectedIndex];
    if (!box) return;
    if (["Delete", "Backspace"].includes(event.code)) return this.deleteSelected();
    if (!KEY_DIRECTIONS[event.code]) return;
    event.preventDefault();
    const [dx, dy] = KEY_DIRECTIONS[event.code].map((sign) => sign * KEY_STEP);
    if (event.shiftKey) {
      box.width = clamp(box.width + dx, MIN_SIZE, 1 - box.x);
      box.height = clamp(box.height + dy, MIN_SIZE, 1 - box.y);
    } else {
      Object.assign(box, moveBox(box, dx, dy));
    }
    this.#isKeyEditPending = true;
    setStyle(this.#layer.children[this.selectedIndex], toBoxStyle(box));
  }
}
