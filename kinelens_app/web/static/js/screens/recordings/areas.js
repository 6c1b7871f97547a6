// Dialogs that draw the work region, excluded areas and seats on a frame. Each change is saved.

import { addCloseButton, openDialog } from "../../components/dialog.js";
import { createButton, createNotice, createSelect } from "../../components/widgets.js";
import { h, render } from "../../core/dom.js";
import { formatTime } from "../../core/format.js";
import { t } from "../../core/i18n.js";
import { getSettings, updateSettings } from "../../core/project.js";
import { Resource } from "../../core/resource.js";
import { saveState } from "../../core/saving.js";
import { BoxEditor } from "../../media/box_editor.js";

function createFramePicker(editor, recordings, initialTime) {
  let recording = recordings.find(({ status }) => status === "ready") ?? recordings[0];
  const timeText = h("span.numeric");
  const updateTime = () => (timeText.textContent = formatTime(slider.valueAsNumber));
  const showFrame = () => {
    slider.max = Math.max(0, (recording.duration ?? 0) - 0.5);
    updateTime();
    editor.showFrame(recording.id, slider.valueAsNumber);
  };
  const attributes = {
    type: "range",
    max: initialTime + 1,
    step: 0.1,
    value: initialTime,
    "aria-label": t("boxes.time"),
  };
  const slider = h("input.grow", { ...attributes, oninput: updateTime, onchange: showFrame });
  const options = recordings.map(({ id, name }) => [id, name]);
  const select = createSelect(t("recordings.name"), options, recording.id, (selectedId) => {
    recording = recordings.find(({ id }) => id === selectedId);
    showFrame();
  });
  showFrame();
  return h(".row", recordings.length > 1 && select, slider, timeText);
}

function openBoxDialog({
  name,
  recordings,
  lesson,
  time = 0,
  getBoxes,
  saveBoxes,
  ...editorOptions
}) {
  const selectionControls = h(".row.grow");
  const saveText = h("span.muted", { role: "status" });
  const save = (boxes) =>
    saveBoxes(boxes).catch((error) => {
      editor.setBoxes(getBoxes());
      throw error;
    });
  const onSelect = (box) => {
    const onchange = ({ target }) =>
      target.reportValidity() && editor.renumberSelected(target.valueAsNumber);
    const numberInput = h("input.short", {
      type: "number",
      min: 1,
      required: true,
      value: box?.seat,
      onchange,
    });
    render(
      selectionControls,
      createButton(t("boxes.add"), () => editor.addBox(), { icon: "add" }),
      createButton(t("common.delete"), () => editor.deleteSelected(), {
        icon: "delete",
        key: "Delete",
        disabled: !box,
      }),
      box?.seat != null && h("label.row", t("seats.number"), numberInput),
    );
  };
  const editor = new BoxEditor({ ...editorOptions, variant: name, onChange: save, onSelect });
  const dialog = openDialog({
    title: t(`${name}.title`),
    variant: "wide",
    content: [
      h("p", t(`${name}.hint`), " ", h("span.muted", t("boxes.hint"))),
      lesson?.result?.spot_checked > 0 && createNotice("warning", t("boxes.check_warning")),
      editor.element,
      createFramePicker(editor, recordings, time),
    ],
  });
  saveState.subscribe(() => (saveText.textContent = t(`save.${saveState.status}`)), dialog.signal);
  dialog.footer.append(selectionControls, saveText);
  addCloseButton(dialog);
  editor.setBoxes(getBoxes());
  return { dialog, editor };
}

export function openRegionEditor(recordings) {
  openBoxDialog({
    name: "region",
    recordings,
    isSingle: true,
    getBoxes: () => [getSettings().region].filter(Boolean),
    saveBoxes: (boxes) => updateSettings({ region: boxes[0] ?? null }),
  });
}

export function openExclusionEditor(lessons, lessonId, recordings) {
  const getLesson = () => lessons.data.lessons.find(({ id }) => id === lessonId);
  openBoxDialog({
    name: "exclusion",
    lesson: getLesson(),
    recordings,
    getBoxes: () => getLesson()?.exclude ?? [],
    saveBoxes: (exclude) =>
      lessons.edit("PUT", `/api/lessons/${lessonId}`, () => ({ ...getLesson(), exclude })),
  });
}

export async function openSeatEditor(lessons, lesson, recordings) {
  const resource = await new Resource(`/api/lessons/${lesson.id}/seats`).load();
  const saveSeats = (seats) => resource.edit("PUT", resource.url, { seats });
  // The lessons sheet names the seats file, so an edit of the seats changes its revision too.
  resource.subscribe(() => lessons.load());
  const { dialog, editor } = openBoxDialog({
    name: "seats",
    lesson,
    recordings: recordings.filter(({ id }) => id === resource.data.recording_id),
    time: resource.data.time,
    isNumbered: true,
    getBoxes: () => resource.data.seats,
    saveBoxes: (seats) => saveSeats(seats.length ? seats : null),
  });
  const resetButton = createButton(t("seats.reset"), async () =>
    editor.setBoxes((await saveSeats(null)).seats),
  );
  const updateResetButton = () => (resetButton.disabled = !resource.data.is_custom);
  resource.subscribe(updateResetButton, dialog.signal);
  updateResetButton();
  dialog.footer.lastChild.before(resetButton);
}
