// The labelling screen's side panel, and the hint that says what the keys do now.

import { createJobButton } from "../../components/jobs.js";
import {
  createButton,
  createClassName,
  createIconButton,
  createKey,
} from "../../components/widgets.js";
import { h } from "../../core/dom.js";
import { formatPercent, formatTime, formatTimeRange } from "../../core/format.js";
import { t } from "../../core/i18n.js";
import { getSettings, IDLE_CLASS, project } from "../../core/project.js";
import { getChoiceKey } from "../../core/shortcuts.js";
import { findJob, isActive, startJob } from "../../core/status.js";
import { applyRodPreset, applyTeacherPreset, openClassEditor } from "./classes.js";
import { openIdleForm, openPromptForm } from "./dialogs.js";

/** `[{label, key}]`. */
export function getPalette() {
  const entries = getSettings().classes.map((label, index) => ({
    label,
    key: getChoiceKey(index),
  }));
  return [...entries, { label: IDLE_CLASS, key: "0" }];
}

export function createPalette(editor) {
  const editButton = createButton(t("classes.edit"), openClassEditor, {
    variant: "quiet small",
    icon: "settings",
  });
  const header = h(".row", h("h2.grow", t("classes.list")), editButton);
  if (!getSettings().classes.length) {
    return h(
      "section.palette",
      header,
      h("p.muted", t("classes.empty")),
      createButton(t("classes.rod_preset"), applyRodPreset, { icon: "rod" }),
      createButton(t("classes.teacher_preset"), applyTeacherPreset, { icon: "classroom" }),
      createButton(t("classes.define"), openClassEditor, { icon: "add" }),
    );
  }
  const activeLabel = (editor.openSegment ?? editor.selection)?.label;
  const createClassButton = ({ label, key }) =>
    h(
      "button.class-button",
      { "aria-pressed": label === activeLabel, onclick: () => editor.applyClass(label) },
      createClassName(label),
      key && createKey(key),
    );
  const palette = getPalette();
  return h(
    "section.palette",
    header,
    h(
      ".class-buttons.scroll",
      { class: palette.length > 5 && "dense" },
      palette.map(createClassButton),
    ),
    createButton(t("idle.title"), () => openIdleForm(editor), {
      variant: "small",
      disabled: !editor.player.playback,
    }),
  );
}

export function createDraftSection(editor, timeline, recordingId, jobPanel) {
  const { drafts, draftSource } = editor.store;
  const request = { kind: "propose", recording_id: recordingId };
  const hasModel = project.data.counts.models > 0;
  const isProposing = isActive(findJob(request));
  const acceptVisibleDrafts = () => {
    const { start, end } = timeline.viewport;
    const visibleDrafts = editor.store.drafts.filter(
      (draft) => draft.end > start && draft.start < end,
    );
    return visibleDrafts.length > 0 && editor.acceptDrafts(visibleDrafts);
  };
  const dismissDrafts = () =>
    editor.store.applyEdit({ dismiss: [{ start: 0, end: drafts.at(-1).end }] });
  const draftActions = [
    createButton(t("drafts.review"), () => editor.selectFirstDraft(), { variant: "primary small" }),
    createButton(t("drafts.accept_visible"), acceptVisibleDrafts, { variant: "small" }),
  ];
  const sourceActions = [
    createJobButton(
      t("drafts.from_model"),
      { ...request, source: "model" },
      {
        variant: "small",
        disabled: !hasModel,
        title: hasModel ? null : t("drafts.needs_model"),
      },
    ),
    createButton(t("drafts.from_prompts"), () => openPromptForm(recordingId), {
      variant: "small",
      disabled: !getSettings().classes.length,
    }),
  ];
  return h(
    "section.drafts",
    h(
      ".row",
      h("h2", t("drafts.title")),
      drafts.length > 0 && [
        h("span.count", drafts.length),
        h("small.grow.truncate", draftSource && t(`drafts.source.${draftSource}`)),
        hasModel &&
          createIconButton("draft", t("drafts.refresh"), () =>
            startJob({ ...request, source: "model" }),
          ),
        createIconButton("delete", t("drafts.dismiss_all"), dismissDrafts),
      ],
    ),
    jobPanel,
    !isProposing && h(".row.wrap", drafts.length ? draftActions : sourceActions),
  );
}

export function createModeHint(editor) {
  const { mode, selection, openSegment } = editor;
  const createAction = (label, run, key, variant = "") =>
    createButton(label, run, { key, variant: `small ${variant}` });
  const deleteSelection = () => editor.deleteSelection();
  const cancelAction = createAction(t("common.cancel"), () => editor.cancel(), "Escape");
  const actions = {
    open: [
      createAction(t("label.end_here"), () => editor.confirm(), "Enter", "primary"),
      cancelAction,
    ],
    drafts: [
      createAction(t("common.accept"), () => editor.confirm(), "Enter", "primary"),
      createAction(t("drafts.dismiss"), deleteSelection, "Delete"),
    ],
    segments: createAction(t("common.delete"), deleteSelection, "Delete"),
    range: [createAction(t("label.clear_range"), deleteSelection, "Delete"), cancelAction],
  };
  const item = openSegment ?? selection;
  const hint = getSettings().classes.length ? t(`label.hint.${mode}`) : t("label.hint.no_classes");
  return [
    item?.label && h("strong.mode-class", createClassName(item.label)),
    item &&
      mode !== "drafts" &&
      h("span.numeric", openSegment ? `${formatTime(item.start, 1)} –` : formatTimeRange(item, 1)),
    item?.confidence != null &&
      h("span.muted.nowrap", t("drafts.confidence", { value: formatPercent(item.confidence) })),
    h("span.muted.grow.truncate", { title: hint }, hint),
    actions[mode],
  ];
}
