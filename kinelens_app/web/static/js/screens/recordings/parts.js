// The form field that lists the recordings of a hole or a lesson, and the dialog that trims one.

import { openDialog } from "../../components/dialog.js";
import { createButton, createIconButton, createSelect } from "../../components/widgets.js";
import { ApiError } from "../../core/api.js";
import { h, render } from "../../core/dom.js";
import { formatTime, formatTimeRange } from "../../core/format.js";
import { t } from "../../core/i18n.js";
import { bindShortcuts } from "../../core/shortcuts.js";
import { Player } from "../../media/player.js";
import { Timeline } from "../../media/timeline.js";
import { createTransport, getPlayerShortcuts } from "../../media/transport.js";

const RANGE_COLOR = "#8fd6cf";

/** A bound that was typed into the sheet is a string, such as a clock time. */
function formatBound(bound, fallback) {
  return typeof bound === "number" ? formatTime(bound) : (bound ?? fallback);
}

export function formatPartRange({ start, end }) {
  if (start == null && end == null) return "";
  return `${formatBound(start, formatTime(0))} – ${formatBound(end, t("trim.end_of_file"))}`;
}

/** Resolve to `{start, end}`, with null for the file's own bounds, or to undefined if cancelled. */
function selectRange(part) {
  const dialog = openDialog({ title: t("trim.title"), variant: "wide" });
  const { signal } = dialog;
  const player = new Player(signal);
  const toSeconds = (bound, fallback) => (typeof bound === "number" ? bound : fallback);
  let range = { start: toSeconds(part.start, 0), end: toSeconds(part.end, Infinity) };
  const setRange = ({ start = range.start, end = range.end }) => {
    range = { start, end: end > start ? Math.min(end, player.duration) : player.duration };
    const item = { ...range, color: RANGE_COLOR, title: formatTimeRange(range) };
    timeline.setItems("range", [item]);
    timeline.setSelection({ ...item, laneId: "range" });
  };
  const timeline = new Timeline({
    player,
    signal,
    initialSpan: 1e9,
    lanes: [{ id: "range", title: t("trim.lane"), height: 34, isResizable: true }],
    onSelect: (selection) => setRange(selection ?? {}),
    onResize: ([[, item]]) => setRange(item),
  });
  const setStart = () => setRange({ start: player.time });
  const setEnd = () =>
    setRange({ start: player.time > range.start ? range.start : 0, end: player.time });
  const buttons = [
    createButton(t("trim.set_start"), setStart, { key: "BracketLeft" }),
    createButton(t("trim.set_end"), setEnd, { key: "BracketRight" }),
  ];
  const dock = h(".dock", createTransport(player, timeline, buttons), timeline.element);
  render(dialog.body, h("p", t("trim.hint")), player.element, dock);
  const shortcuts = [
    { keys: ["BracketLeft"], run: setStart },
    { keys: ["BracketRight"], run: setEnd },
  ];
  bindShortcuts(() => [...getPlayerShortcuts(player, timeline), ...shortcuts], signal, dialog.body);
  const roundTime = (seconds) => Number(seconds.toFixed(3));
  const submit = () =>
    dialog.close({
      start: roundTime(range.start) || null,
      end: range.end < player.duration ? roundTime(range.end) : null,
    });
  const submitButton = createButton(t("trim.use"), submit, { variant: "primary", disabled: true });
  dialog.footer.append(
    createButton(t("common.cancel"), () => dialog.close()),
    submitButton,
  );
  player.load(part.recording_id, range.start).then((isLoaded) => {
    submitButton.disabled = !isLoaded;
    if (isLoaded) setRange({});
  });
  return dialog.closed;
}

/** Return `{element, getParts}`. `initialParts` is `[{recording_id, start?, end?}]`. */
export function createPartsField(recordings, initialParts, { isTrimmable } = {}) {
  const parts = initialParts.map((part) => ({ ...part }));
  const element = h(".field");
  const editParts = (edit) => async () => {
    await edit();
    update();
  };
  const createItem = (part, index) => {
    const name = recordings.find(({ id }) => id === part.recording_id)?.name;
    const trim = editParts(async () => Object.assign(part, await selectRange(part)));
    return h(
      "li.row",
      h("span.grow.truncate", { title: name }, name),
      isTrimmable &&
        createButton(formatPartRange(part) || t("trim.open"), trim, { variant: "quiet small" }),
      createIconButton(
        "close",
        t("common.remove"),
        editParts(() => parts.splice(index, 1)),
      ),
    );
  };
  const update = () => {
    const unusedRecordings = recordings.filter(
      ({ id }) => !parts.some((part) => part.recording_id === id),
    );
    const options = [["", t("parts.add")], ...unusedRecordings.map(({ id, name }) => [id, name])];
    const addPart = (id) => editParts(() => parts.push({ recording_id: id }))();
    render(
      element,
      h("span", t("parts.title")),
      parts.length > 0 && h("ul.parts.scroll", parts.map(createItem)),
      unusedRecordings.length > 0 && createSelect(t("parts.add"), options, "", addPart),
    );
  };
  const getParts = () => {
    if (!parts.length) throw new ApiError("invalid_input", t("parts.required"));
    return parts;
  };
  update();
  return { element, getParts };
}
