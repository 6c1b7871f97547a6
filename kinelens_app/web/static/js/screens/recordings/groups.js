// What holes and lessons have in common: both are named groups of recordings.

import { confirmAction } from "../../components/dialog.js";
import { createTextField } from "../../components/form.js";
import {
  createButton,
  createEmptyState,
  createIconButton,
  createLink,
} from "../../components/widgets.js";
import { h } from "../../core/dom.js";
import { removeExtension } from "../../core/format.js";
import { t } from "../../core/i18n.js";

/** The name, and for several new recordings the option to make a group of each. */
export function createNameField(kind, name, recordings) {
  const value = name ?? removeExtension(recordings[0]?.name ?? "");
  const field = createTextField(t(`${kind}.name`), "name", value, {
    required: true,
    autofocus: true,
  });
  const input = field.querySelector("input");
  const checkbox = h("input", {
    type: "checkbox",
    onchange: () => (input.disabled = checkbox.checked),
  });
  const splitOption = recordings.length > 1 && h("label.row", checkbox, t(`${kind}.one_each`));

  /** Return `[{name, parts}]`. */
  const splitParts = (parts) => {
    if (!checkbox.checked) return [{ name: input.value.trim(), parts }];
    return parts.map((part, index) => {
      const recording = recordings.find(({ id }) => id === part.recording_id);
      return {
        name: removeExtension(recording?.name ?? `${input.value} ${index + 1}`),
        parts: [part],
      };
    });
  };
  return { element: [field, splitOption], splitParts };
}

export function createGroupActions(kind, resource, { id, name }, openEditForm) {
  const removeGroup = async () => {
    const isConfirmed = await confirmAction({
      title: t(`${kind}.remove`),
      message: t(`${kind}.remove_message`, { name }),
      confirmLabel: t("common.remove"),
      isDestructive: true,
    });
    if (isConfirmed) await resource.edit("DELETE", `${resource.url}/${id}`);
  };
  return [
    createIconButton("edit", t(`${kind}.edit`), openEditForm),
    createIconButton("delete", t(`${kind}.remove`), removeGroup),
  ];
}

export function createAddButton(kind, state, openNewForm) {
  const options = { variant: "primary", icon: "add" };
  if (state.recordings.data.recordings.length)
    return createButton(t(`${kind}.add`), openNewForm, options);
  return createLink(t("recordings.add"), "#/recordings?add", options);
}

export function createEmptyTab(kind, icon, actions) {
  const texts = { title: t(`${kind}.empty_title`), message: t(`${kind}.empty_message`) };
  return { body: createEmptyState({ icon, ...texts, actions }) };
}

export function findRecordings(state, ids) {
  return state.recordings.data.recordings.filter(({ id }) => ids.includes(id));
}

export function createRecordingsCell(recordings, note) {
  const text =
    recordings.length === 1
      ? recordings[0].name
      : t("count.recordings", { count: recordings.length });
  return [text, h("small.block", note)];
}
