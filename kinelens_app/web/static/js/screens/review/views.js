// The parts of the review screen: the verdict, the list of rods, and the selected rod.

import { createTextField, openForm } from "../../components/form.js";
import { createIcon } from "../../components/icons.js";
import {
  createBadge,
  createButton,
  createClassName,
  createKey,
  createStatistic,
} from "../../components/widgets.js";
import { h } from "../../core/dom.js";
import { formatList, formatMetres, formatPercent, formatTime } from "../../core/format.js";
import { localize, t } from "../../core/i18n.js";
import { getChoiceKey } from "../../core/shortcuts.js";
import { formatDepth, getVerdict, VERDICT_TONES } from "../outcomes.js";
import { getRodKey } from "./session.js";

const STATUS_TONES = { confirmed: "success", doubtful: "warning", rejected: "danger" };

function openAcceptanceForm({ resource, hole }) {
  openForm({
    title: t("acceptance.title"),
    content: [
      h("p", t("acceptance.hint")),
      createTextField(t("acceptance.reason"), "reason", "", { required: true, autofocus: true }),
      createTextField(t("hole.reviewer"), "reviewer", hole.reviewer, { required: true }),
    ],
    onSubmit: (values) => resource.edit("PUT", `/api/holes/${hole.id}/acceptance`, values),
  });
}

export function createVerdictBar(session) {
  const { hole, resource } = session;
  const { result } = hole;
  const verdict = getVerdict(hole);
  const explanation = t(`verdict.explanation.${verdict}`, {
    causes: formatList(result.review_causes.map(localize)),
    name: result.accepted_by,
    reason: result.acceptance_reason,
  });
  const withdrawAcceptance = () =>
    resource.edit("PUT", `/api/holes/${hole.id}/acceptance`, {
      reason: "",
      reviewer: result.accepted_by,
    });
  const isAcceptable = verdict === "needs_review" && result.depth_low >= result.claimed_depth;
  return h(
    ".verdict-bar",
    { class: VERDICT_TONES[verdict] },
    h(
      ".grow",
      { role: "status" },
      h(
        ".row",
        h("strong.verdict", t(`verdict.${verdict}`)),
        result.demo && createBadge(t("outcome.demo")),
      ),
      h("span.truncate.block", { title: explanation }, explanation),
    ),
    isAcceptable &&
      createButton(t("acceptance.title"), () => openAcceptanceForm(session), { variant: "small" }),
    verdict === "accepted" &&
      createButton(t("acceptance.withdraw"), withdrawAcceptance, { variant: "small" }),
    createStatistic(t("rod.confirmed"), result.confirmed),
    createStatistic(t("rod.doubtful"), result.doubtful),
    createStatistic(t("review.counted_depth"), formatDepth(result)),
    createStatistic(t("review.claimed_depth"), formatMetres(result.claimed_depth)),
  );
}

function createStatusBadge(rod) {
  const reviewedStatus = rod.model_status === null ? "added" : "accepted";
  return createBadge(
    t(`rod.${rod.review === "accept" ? reviewedStatus : rod.status}`),
    STATUS_TONES[rod.status],
  );
}

export function createRodList(session) {
  const createItem = (rod) =>
    h(
      "button.rod-item",
      {
        "aria-current": getRodKey(rod) === session.selectedKey,
        onclick: () => session.selectRod(rod),
      },
      h("strong", t("rod.number", rod)),
      h("small.grow.truncate", formatTime(rod.start.time)),
      createStatusBadge(rod),
    );
  const groups = [...Map.groupBy(session.rods, (rod) => rod.model_status ?? "added")];
  const sections = groups.map(([name, rods]) => [
    h("h3", t(`review.group.${name}`)),
    rods.map(createItem),
  ]);
  return sections.length ? sections : h("p.muted", t("review.no_rods"));
}

/** The steps in cycle order. A step that the model did not find has only a label. */
export function getSelectedSteps(session) {
  const steps = session.selectedRod?.steps ?? [];
  return session.resource.data.cycle.map(
    (label) => steps.find((step) => step.label === label) ?? { label },
  );
}

export function createRodDetails(session) {
  const rod = session.selectedRod;
  if (!rod) return h("p.muted", t("review.no_selection"));
  const isAdded = rod.model_status === null;
  const createStep = (step, index) => {
    const isMissing = rod.missing.includes(step.label);
    const note = step.start ? formatPercent(step.confidence) : t("review.not_seen");
    return h(
      "button.class-button",
      {
        class: isMissing && "missing",
        disabled: !step.start,
        title: t("review.play_step"),
        onclick: () => session.play(step),
      },
      createClassName(step.label),
      h("small.row", isMissing && createIcon("alert"), note),
      step.start && getChoiceKey(index) && createKey(getChoiceKey(index)),
    );
  };
  const decisions = isAdded
    ? createButton(t("review.remove_added"), () => session.decide("reject"), {
        key: "X",
        variant: "reject",
      })
    : [
        createButton(t("review.accept"), () => session.decide("accept"), {
          key: "A",
          variant: "accept",
          icon: "check",
        }),
        createButton(t("review.reject"), () => session.decide("reject"), {
          key: "X",
          variant: "reject",
          icon: "close",
        }),
      ];
  const withdrawButton = createButton(t("review.withdraw"), () => session.decide(""), {
    variant: "quiet small",
  });
  return [
    h(
      ".row",
      h("h2", t("rod.number", rod)),
      createStatusBadge(rod),
      h(".grow"),
      Boolean(rod.review) && !isAdded && withdrawButton,
    ),
    h(
      ".class-buttons.scroll",
      rod.reason && h("p.muted.sentence", localize(rod.reason)),
      !isAdded && getSelectedSteps(session).map(createStep),
    ),
    h(".decisions", decisions),
  ];
}

export function createMissedRodControls(session) {
  const { markedStart, draggedRange } = session;
  const mode = draggedRange ? "range" : markedStart ? "end" : "start";
  const hint = t(`review.missed_hint.${mode}`);
  const variant = mode === "start" ? "small" : "small primary";
  return [
    createButton(t(`review.missed.${mode}`), () => session.markMissedRod(), {
      key: "M",
      variant,
      icon: "add",
    }),
    mode !== "start" &&
      createButton(t("common.cancel"), () => session.cancelMarking(), {
        key: "Escape",
        variant: "small",
      }),
    h("span.muted.grow.truncate", { title: hint }, hint),
  ];
}
