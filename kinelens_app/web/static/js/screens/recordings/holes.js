// The list of holes, and a hole's form.

import { createLengthField, createTextField, openForm } from "../../components/form.js";
import { createLink, createTable } from "../../components/widgets.js";
import { h } from "../../core/dom.js";
import { formatMetres, NO_VALUE } from "../../core/format.js";
import { t } from "../../core/i18n.js";
import { getSettings } from "../../core/project.js";
import { navigate } from "../../core/router.js";
import { createStaleBadge, createStaleNotice, createVerdictBadge } from "../outcomes.js";
import {
  createAddButton,
  createEmptyTab,
  createGroupActions,
  createNameField,
  createRecordingsCell,
  findRecordings,
} from "./groups.js";
import { createPartsField, formatPartRange } from "./parts.js";

/** Edit `hole`, or with null create one from `selectedRecordings`. */
export function openHoleForm({ holes, recordings }, hole, selectedRecordings = []) {
  const defaults = hole ?? holes.data.holes.at(-1) ?? getSettings();
  const initialParts = hole?.parts ?? selectedRecordings.map(({ id }) => ({ recording_id: id }));
  const nameField = createNameField("hole", hole?.name, selectedRecordings);
  const partsField = createPartsField(recordings.data.recordings, initialParts, {
    isTrimmable: true,
  });
  const rodLength = defaults.rod_length ?? getSettings().rod_length;
  const suggestions = holes.data.holes.map(({ reviewer }) => reviewer);
  openForm({
    title: hole ? t("hole.edit") : t("hole.add"),
    content: [
      nameField.element,
      partsField.element,
      h(
        ".columns",
        createLengthField(t("hole.rod_length"), "rod_length", rodLength, { required: true }),
        createLengthField(t("hole.claimed_depth"), "claimed_depth", hole?.claimed_depth, {
          hint: t("hole.claimed_depth_hint"),
        }),
      ),
      createTextField(t("hole.reviewer"), "reviewer", defaults.reviewer, { suggestions }),
    ],
    onSubmit: async (values) => {
      const entries = nameField
        .splitParts(partsField.getParts())
        .map((entry) => ({ ...values, ...entry }));
      if (hole) return holes.edit("PUT", `/api/holes/${hole.id}`, entries[0]);
      await holes.edit("POST", "/api/holes", { holes: entries });
      navigate("recordings/holes");
    },
  });
}

export function createHolesTab(state) {
  const { holes } = state.holes.data;
  const addButton = createAddButton("hole", state, () => openHoleForm(state, null));
  if (!holes.length) return createEmptyTab("hole", "rod", addButton);
  const createFootageCell = ({ parts }) => {
    const recordings = findRecordings(
      state,
      parts.map((part) => part.recording_id),
    );
    return createRecordingsCell(recordings, parts.length === 1 && formatPartRange(parts[0]));
  };
  const createActions = (hole) => [
    createLink(t("results.review"), `#/review/${hole.id}`, {
      variant: "quiet small",
      icon: "review",
    }),
    createGroupActions("hole", state.holes, hole, () => openHoleForm(state, hole)),
  ];
  const columns = [
    { title: t("hole.name"), getCell: (hole) => h("strong", hole.name) },
    { title: t("parts.title"), getCell: createFootageCell },
    {
      title: t("review.rod_length"),
      getCell: (hole) => formatMetres(hole.rod_length ?? getSettings().rod_length),
      class: "numeric",
    },
    {
      title: t("review.claimed_depth"),
      getCell: (hole) => formatMetres(hole.claimed_depth),
      class: "numeric",
    },
    { title: t("hole.reviewer"), getCell: (hole) => hole.reviewer || NO_VALUE },
    {
      title: t("review.verdict"),
      getCell: (hole) => h(".row", createVerdictBadge(hole), createStaleBadge(hole)),
    },
    { getCell: createActions, class: "actions" },
  ];
  return {
    actions: addButton,
    body: [createStaleNotice("count", holes), createTable(columns, holes)],
  };
}
