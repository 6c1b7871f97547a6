// How the results of holes and lessons look, on every screen that shows them.

import { createJobButton } from "../components/jobs.js";
import { createBadge, createNotice } from "../components/widgets.js";
import { h } from "../core/dom.js";
import { formatMetres, formatNumber, formatPercent, NO_VALUE } from "../core/format.js";
import { t } from "../core/i18n.js";
import { findJob, isActive } from "../core/status.js";

export const VERDICT_TONES = {
  supported: "success",
  accepted: "success",
  short: "danger",
  needs_review: "warning",
  error: "danger",
  unclaimed: "neutral",
  uncounted: "neutral",
};

/** A key of `VERDICT_TONES`. */
export function getVerdict({ result }) {
  return result ? (result.verdict?.replace(" ", "_") ?? "unclaimed") : "uncounted";
}

export function createVerdictBadge(hole) {
  const verdict = getVerdict(hole);
  return createBadge(t(`verdict.${verdict}`), VERDICT_TONES[verdict]);
}

export function createStaleBadge({ result, is_stale: isStale }) {
  return Boolean(result) && isStale && createBadge(t("outcome.stale"), "info");
}

export function formatDepth(result) {
  if (result?.depth_low == null) return NO_VALUE;
  const prefix =
    result.depth_low === result.depth_high ? "" : `${formatNumber(result.depth_low)} – `;
  return prefix + formatMetres(result.depth_high);
}

export function formatInterval(interval) {
  return interval ? interval.map(formatPercent).join(" – ") : NO_VALUE;
}

export function formatGradeRange({ grade_range: range }) {
  if (!range) return NO_VALUE;
  return range[0] === range[1]
    ? range[0]
    : t("outcome.grade_range", { low: range[0], high: range[1] });
}

export function createLessonBadge({ result }) {
  if (!result) return createBadge(t("outcome.unassessed"));
  if (result.error) return createBadge(t("outcome.failed"), "danger");
  if (result.grade) return createBadge(t("outcome.grade", { grade: result.grade }), "success");
  if (result.score == null) return createBadge(t("outcome.no_grade"));
  return createBadge(t("outcome.unchecked"), "warning");
}

/** An estimate and its interval on an axis from 0 to 1. `reference` is a second, paler interval. */
export function createIntervalBar(value, interval, reference) {
  const toStyle = ([low, high]) => ({ left: `${100 * low}%`, width: `${100 * (high - low)}%` });
  return h(
    ".interval-bar",
    { role: "img", "aria-label": t("outcome.interval", { interval: formatInterval(interval) }) },
    reference && h("span.reference", { style: toStyle(reference) }),
    interval && h("span.interval", { style: toStyle(interval) }),
    value != null && h("span.estimate", { style: { left: `${100 * value}%` } }),
  );
}

/** Offer the job of `kind`, "count" or "assess", if any of `items` needs it. */
export function createStaleNotice(kind, items) {
  const count = items.filter((item) => item.is_stale).length;
  if (!count || isActive(findJob({ kind }))) return null;
  const button = createJobButton(t(`outcome.start.${kind}`), { kind }, { variant: "primary" });
  return createNotice("info", t(`outcome.pending.${kind}`, { count }), button);
}
