// The spot check's progress, the current estimate, and adapting the model.

import { createJobButton } from "../../components/jobs.js";
import { createBadge, createProgressBar, createStatistic } from "../../components/widgets.js";
import { h } from "../../core/dom.js";
import { formatPercent } from "../../core/format.js";
import { localize, t } from "../../core/i18n.js";
import { createIntervalBar, formatGradeRange, formatInterval } from "../outcomes.js";

function createProgress({
  checked_count: count,
  required_count: requiredCount,
  total_count: totalCount,
}) {
  const goal = count < requiredCount ? Math.min(requiredCount, totalCount) : totalCount;
  const hint =
    count < requiredCount
      ? t("check.remaining", { count: requiredCount - count })
      : t("check.enough");
  return h(
    "section",
    h(
      ".row",
      h("h2.grow", t("check.progress")),
      h("strong.numeric.checked-count", `${count} / ${goal}`),
    ),
    createProgressBar(goal ? count / goal : 0, t("check.progress")),
    h("small", totalCount < requiredCount ? t("check.too_few", { count: requiredCount }) : hint),
  );
}

function createEstimate({ check: { result }, initialInterval }) {
  if (result.score == null)
    return h(
      "section",
      h("h2", t("outcome.no_grade")),
      h("p.muted", localize(result.no_grade_reason)),
    );
  return h(
    "section",
    h("h2", t("check.estimate")),
    h(
      ".row.headline",
      h("strong.numeric", formatPercent(result.score)),
      createStatistic(t("check.interval"), formatInterval(result.score_ci95)),
    ),
    createIntervalBar(result.score, result.score_ci95, initialInterval),
    h(
      ".axis",
      ["0%", "50%", "100%"].map((tick) => h("small", tick)),
    ),
    h(
      ".row.statistics",
      createStatistic(
        t("check.grade"),
        result.grade ? h("span.grade", result.grade) : t("check.grade_pending"),
      ),
      createStatistic(t("check.grade_range"), formatGradeRange(result)),
      createStatistic(t("check.head_up_rate"), formatPercent(result.head_up_rate)),
    ),
  );
}

function createAdaptation({ check }, lesson, jobPanel) {
  const isReady = check.checked_count >= Math.min(check.required_count, check.total_count);
  return h(
    "section",
    h(
      ".row",
      h("h2.grow", t("check.adapt_title")),
      lesson.is_adapted && createBadge(t("check.adapted"), "success"),
    ),
    h("small", localize(lesson.adaptation) || t("check.adapt_hint")),
    jobPanel,
    createJobButton(
      t("check.adapt"),
      { kind: "adapt", lesson_id: lesson.id },
      {
        icon: "train",
        variant: isReady && !lesson.is_adapted ? "primary" : null,
        disabled: check.checked_count === 0,
      },
    ),
  );
}

export function createEstimatePanel(session, lesson, jobPanel) {
  return [
    createProgress(session.check),
    createEstimate(session),
    createAdaptation(session, lesson, jobPanel),
  ];
}
