// The steps of the two workflows, and whether the project has completed each.

import { formatDuration, formatPercent } from "../core/format.js";
import { t } from "../core/i18n.js";
import { getSettings } from "../core/project.js";

const MIN_CYCLE_LENGTH = 2;

/** Whether a hole or a lesson has a result without an error. */
export function hasResult({ result }) {
  return Boolean(result) && !result.error;
}

export function needsReview({ result }) {
  return result?.verdict === "needs review" || (!result?.verdict && result?.doubtful > 0);
}

export function sumLabelledSeconds(recordings) {
  return recordings.reduce((sum, recording) => sum + recording.labelled_seconds, 0);
}

function createRecordingsStep(recordings) {
  const count = recordings.length;
  const href = count ? "#/recordings" : "#/recordings?add";
  return { id: "recordings", href, isDone: count > 0, detail: t("count.recordings", { count }) };
}

export function getRodSteps({ recordings, models, holes }) {
  const activeModel = models.models.find(({ id }) => id === models.active_id);
  const stepCount = getSettings().cycle.length;
  const isCounted = holes.length > 0 && holes.every((hole) => hasResult(hole) && !hole.is_stale);
  return [
    createRecordingsStep(recordings),
    {
      id: "cycle",
      href: "#/label?classes",
      isDone: stepCount >= MIN_CYCLE_LENGTH,
      detail: t("count.steps", { count: stepCount }),
    },
    {
      id: "label",
      href: "#/label",
      isDone: Boolean(activeModel) || models.training.can_train,
      detail: formatDuration(sumLabelledSeconds(recordings)),
    },
    {
      id: "train",
      href: "#/train",
      isDone: Boolean(activeModel),
      detail: activeModel?.accuracy != null && formatPercent(activeModel.accuracy),
    },
    {
      id: "holes",
      href: "#/recordings/holes",
      isDone: holes.length > 0,
      detail: t("count.holes", { count: holes.length }),
    },
    { id: "review", href: "#/review", isDone: isCounted && !holes.some(needsReview) },
  ];
}

export function getLessonSteps({ recordings, lessons }) {
  const count = lessons.length;
  const isAssessed = count > 0 && lessons.every((lesson) => hasResult(lesson) && !lesson.is_stale);
  return [
    createRecordingsStep(recordings),
    {
      id: "lessons",
      href: "#/recordings/lessons",
      isDone: count > 0,
      detail: t("count.lessons", { count }),
    },
    { id: "assess", href: "#/check", isDone: isAssessed },
    { id: "check", href: "#/check", isDone: lessons.some(({ result }) => result?.grade) },
  ];
}
