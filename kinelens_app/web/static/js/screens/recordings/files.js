// The list of recordings.

import { confirmAction, showMessage } from "../../components/dialog.js";
import { createTextField, openForm } from "../../components/form.js";
import { showToast } from "../../components/notifications.js";
import {
  createBadge,
  createButton,
  createEmptyState,
  createIconButton,
  createLink,
  createTable,
} from "../../components/widgets.js";
import { getFrameUrl } from "../../core/api.js";
import { h } from "../../core/dom.js";
import { formatDuration, formatList, formatTime, NO_VALUE } from "../../core/format.js";
import { localize, t } from "../../core/i18n.js";
import { saveEdit } from "../../core/saving.js";
import { openRegionEditor } from "./areas.js";
import { openFileBrowser } from "./file_browser.js";
import { openHoleForm } from "./holes.js";
import { openLessonForm } from "./lessons.js";

export function addRecordings(state) {
  const onSubmit = async (paths) => {
    const { added, skipped } = await saveEdit("POST", "/api/recordings", { paths });
    state.selectedIds = new Set(added.map(({ id }) => id));
    await state.refresh();
    const summary = t("recordings.added", { count: added.length });
    if (!skipped.length) return showToast(summary);
    const items = skipped.map(({ path, message }) =>
      h("li", h("strong", path), h("p.muted", localize(message))),
    );
    showMessage(t("recordings.skipped", { count: skipped.length }), [
      h("p", summary),
      h("ul.divided", items),
    ]);
  };
  openFileBrowser({ title: t("recordings.add"), hint: t("recordings.add_hint"), onSubmit });
}

function relinkRecording(state, recording) {
  const onSubmit = async ([path]) => {
    const result = await saveEdit("POST", `/api/recordings/${recording.id}/relink`, { path });
    await state.refresh();
    showToast(t("recordings.relinked", { count: result.relinked_count }));
  };
  const hint = t("recordings.relink_hint", { path: recording.path });
  openFileBrowser({ title: t("recordings.relink"), hint, isRelinking: true, onSubmit });
}

async function removeRecording(state, { id, name, segment_count: count }) {
  const isConfirmed = await confirmAction({
    title: t("recordings.remove"),
    message: count
      ? t("recordings.remove_labelled", { name, count })
      : t("recordings.remove_message", { name }),
    confirmLabel: t("common.remove"),
    isDestructive: true,
  });
  if (!isConfirmed) return;
  await saveEdit("DELETE", `/api/recordings/${id}?delete_labels=${count > 0}`);
  await state.refresh();
}

function openGroupForm(state, recordings) {
  const suggestions = state.recordings.data.recordings.map(({ group }) => group);
  const options = { suggestions, hint: t("recordings.group_hint"), autofocus: true };
  openForm({
    title: t("recordings.set_group"),
    content: createTextField(t("recordings.group"), "group", recordings[0].group, options),
    onSubmit: async ({ group }) => {
      for (const { id } of recordings) await saveEdit("PATCH", `/api/recordings/${id}`, { group });
      await state.refresh();
    },
  });
}

function createSummary(recording) {
  const { id, name, path, status, duration, message } = recording;
  const src = status === "ready" && getFrameUrl(id, Math.min(duration / 2, 5), 160, true);
  const tone = status === "indexing" ? "info" : "danger";
  return h(
    ".row",
    src ? h("img.thumbnail", { src, alt: "", loading: "lazy" }) : h("span.thumbnail"),
    h(
      ".grow",
      h(
        ".row",
        h("strong.truncate", { title: name }, name),
        status !== "ready" && createBadge(t(`recordings.status.${status}`), tone),
      ),
      message
        ? h("small.block", localize(message))
        : h("small.block.truncate", { title: path }, path),
    ),
  );
}

function createSelectionBar(state, recordings) {
  const count = recordings.length;
  const disabled = !count;
  return h(
    ".selection-bar",
    { class: count > 0 && "active" },
    h("span.grow", count ? t("recordings.selected", { count }) : t("recordings.select_hint")),
    createButton(t("recordings.make_hole"), () => openHoleForm(state, null, recordings), {
      icon: "rod",
      disabled,
    }),
    createButton(t("recordings.make_lesson"), () => openLessonForm(state, null, recordings), {
      icon: "classroom",
      disabled,
    }),
    createButton(t("recordings.set_group"), () => openGroupForm(state, recordings), { disabled }),
  );
}

function createRecordingTable(state, recordings, selectedCount) {
  const createCheckbox = (label, items, checked, indeterminate) => {
    const onchange = () => {
      for (const { id } of items) state.selectedIds[checked ? "delete" : "add"](id);
      state.update();
    };
    return h("input", { type: "checkbox", "aria-label": label, checked, indeterminate, onchange });
  };
  const isAllSelected = selectedCount === recordings.length;
  const createActions = (recording) => [
    recording.status === "missing" &&
      createButton(t("recordings.relink"), () => relinkRecording(state, recording), {
        variant: "primary small",
      }),
    ["ready", "indexing"].includes(recording.status) &&
      createLink(t("recordings.open"), `#/label/${recording.id}`, {
        variant: "quiet small",
        icon: "play",
      }),
    createIconButton("delete", t("recordings.remove"), () => removeRecording(state, recording)),
  ];
  const columns = [
    {
      title: createCheckbox(
        t("recordings.select_all"),
        recordings,
        isAllSelected,
        selectedCount > 0 && !isAllSelected,
      ),
      getCell: (recording) =>
        createCheckbox(recording.name, [recording], state.selectedIds.has(recording.id)),
      class: "narrow",
    },
    { title: t("recordings.name"), getCell: createSummary, class: "wide" },
    {
      title: t("recordings.duration"),
      getCell: ({ duration }) => (duration ? formatTime(duration) : NO_VALUE),
      class: "numeric",
    },
    {
      title: t("recordings.labelled"),
      getCell: ({ labelled_seconds: seconds }) => (seconds ? formatDuration(seconds) : NO_VALUE),
      class: "numeric",
    },
    {
      title: t("recordings.used_in"),
      getCell: ({ holes, lessons }) => formatList([...holes, ...lessons]) || NO_VALUE,
    },
    { title: t("recordings.group"), getCell: ({ group }) => group || NO_VALUE },
    { getCell: createActions, class: "actions" },
  ];
  return createTable(columns, recordings);
}

export function createFilesTab(state) {
  const { recordings } = state.recordings.data;
  const addButton = createButton(t("recordings.add"), () => addRecordings(state), {
    variant: "primary",
    icon: "add",
  });
  if (!recordings.length) {
    const texts = { title: t("recordings.empty_title"), message: t("recordings.empty_message") };
    return { body: createEmptyState({ icon: "recordings", ...texts, actions: addButton }) };
  }
  const selection = recordings.filter(({ id }) => state.selectedIds.has(id));
  const editRegion = () => openRegionEditor([...new Set([...selection, ...recordings])]);
  return {
    actions: [createButton(t("region.title"), editRegion, { icon: "region" }), addButton],
    body: [
      createSelectionBar(state, selection),
      createRecordingTable(state, recordings, selection.length),
    ],
  };
}
