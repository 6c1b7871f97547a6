// The list of lessons, and a lesson's form.

import { createField, createTextField, openForm } from "../../components/form.js";
import { createButton, createLink, createSelect, createTable } from "../../components/widgets.js";
import { h } from "../../core/dom.js";
import { NO_VALUE } from "../../core/format.js";
import { t } from "../../core/i18n.js";
import { navigate } from "../../core/router.js";
import { createLessonBadge, createStaleBadge, createStaleNotice } from "../outcomes.js";
import { openExclusionEditor, openSeatEditor } from "./areas.js";
import {
  createAddButton,
  createEmptyTab,
  createGroupActions,
  createNameField,
  createRecordingsCell,
  findRecordings,
} from "./groups.js";
import { createPartsField } from "./parts.js";

/** Edit `lesson`, or with null create one from `selectedRecordings`. */
export function openLessonForm({ lessons, recordings }, lesson, selectedRecordings = []) {
  const allRecordings = recordings.data.recordings;
  const recordingIds = lesson?.recording_ids ?? selectedRecordings.map(({ id }) => id);
  const nameField = createNameField("lesson", lesson?.name, selectedRecordings);
  const partsField = createPartsField(
    allRecordings,
    recordingIds.map((id) => ({ recording_id: id })),
  );
  const createDetailField = (name) => {
    const suggestions = lessons.data.lessons.map((other) => other[name]);
    return createTextField(t(`lesson.field.${name}`), name, lesson?.[name], { suggestions });
  };
  const teacherOptions = [
    ["", t("common.none")],
    ...allRecordings.map(({ id, name }) => [id, name]),
  ];
  const teacherSelect = createSelect(null, teacherOptions, lesson?.teacher_recording_id ?? "");
  teacherSelect.name = "teacher_recording_id";
  openForm({
    title: lesson ? t("lesson.edit") : t("lesson.add"),
    content: [
      nameField.element,
      partsField.element,
      h(
        ".columns.three",
        createTextField(t("lesson.date"), "date", lesson?.date, { type: "date" }),
        ["class_name", "subject", "teacher", "room"].map(createDetailField),
      ),
      createField(t("lesson.teacher_recording"), teacherSelect, t("lesson.teacher_recording_hint")),
    ],
    onSubmit: async (values) => {
      const entries = nameField.splitParts(partsField.getParts()).map(({ name, parts }) => ({
        ...values,
        name,
        recording_ids: parts.map((part) => part.recording_id),
        exclude: lesson?.exclude ?? [],
      }));
      if (lesson) return lessons.edit("PUT", `/api/lessons/${lesson.id}`, entries[0]);
      await lessons.edit("POST", "/api/lessons", { lessons: entries });
      navigate("recordings/lessons");
    },
  });
}

export function createLessonsTab(state) {
  const { lessons } = state.lessons.data;
  const addButton = createAddButton("lesson", state, () => openLessonForm(state, null));
  if (!lessons.length) return createEmptyTab("lesson", "classroom", addButton);
  const getRecordings = (lesson) => findRecordings(state, lesson.recording_ids);
  const createActions = (lesson) => {
    const options = { variant: "quiet small" };
    const editExclusions = () =>
      openExclusionEditor(state.lessons, lesson.id, getRecordings(lesson));
    const exclusionCount = lesson.exclude.length > 0 && h("span.count", lesson.exclude.length);
    return [
      createButton([t("exclusion.title"), exclusionCount], editExclusions, options),
      createButton(
        t("seats.title"),
        () => openSeatEditor(state.lessons, lesson, getRecordings(lesson)),
        options,
      ),
      createLink(t("results.check"), `#/check/${lesson.id}`, { ...options, icon: "target" }),
      createGroupActions("lesson", state.lessons, lesson, () => openLessonForm(state, lesson)),
    ];
  };
  const getDetails = (lesson) =>
    [lesson.class_name, lesson.subject, lesson.teacher].filter(Boolean).join(" · ");
  const columns = [
    {
      title: t("lesson.name"),
      getCell: (lesson) => [h("strong", lesson.name), h("small.block", getDetails(lesson))],
    },
    { title: t("lesson.date"), getCell: (lesson) => lesson.date || NO_VALUE, class: "nowrap" },
    { title: t("parts.title"), getCell: (lesson) => createRecordingsCell(getRecordings(lesson)) },
    {
      title: t("lesson.status"),
      getCell: (lesson) => h(".row.wrap", createLessonBadge(lesson), createStaleBadge(lesson)),
    },
    { getCell: createActions, class: "actions" },
  ];
  return {
    actions: addButton,
    body: [createStaleNotice("assess", lessons), createTable(columns, lessons)],
  };
}
