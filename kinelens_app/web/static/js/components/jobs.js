// Views of background jobs.

import { h, render } from "../core/dom.js";
import { formatPercent, formatTimestamp } from "../core/format.js";
import { localize, t } from "../core/i18n.js";
import {
  controlJob,
  dismissFailure,
  findJob,
  isActive,
  isUnseenFailure,
  jobQueue,
  startJob,
} from "../core/status.js";
import { openDialog } from "./dialog.js";
import {
  createBadge,
  createButton,
  createEmptyState,
  createIconButton,
  createNotice,
  createProgressBar,
} from "./widgets.js";

const STATE_TONES = { running: "info", done: "success", failed: "danger" };

export function getJobTitle(job) {
  return t(`job.title.${job.kind}`);
}

export function createJobProgress(job) {
  const isQueued = job.state === "queued";
  const stage = isQueued ? t("job.waiting") : localize(job.stage) || t("job.starting");
  return h(
    ".job-progress.grow",
    h(
      ".row",
      h("strong.truncate", getJobTitle(job)),
      h("span.muted.grow.truncate", { title: stage }, stage),
      job.progress > 0 && h("span.numeric", formatPercent(job.progress)),
    ),
    createProgressBar(isQueued ? 0 : job.progress || null, getJobTitle(job)),
  );
}

/** Call `listener` when a job starts or ends, but not when it only progresses. */
export function watchJobStates(listener, signal) {
  const getStates = () => jobQueue.jobs.map((job) => job.id + job.state).join();
  let states = getStates();
  jobQueue.subscribe(() => {
    const previousStates = states;
    states = getStates();
    if (states !== previousStates) listener();
  }, signal);
}

/** The progress or the failure of the latest job that matches `filter`; otherwise empty. */
export function createJobPanel(filter, signal) {
  const panel = h(".slot");
  const progressSlot = h(".row.grow");
  // The button outlives progress updates, which would otherwise interrupt a click on it.
  const cancelButton = createButton(t("common.cancel"), () =>
    controlJob(findJob(filter), "cancel"),
  );
  const activeView = h(".card.job-panel", progressSlot, cancelButton);
  let failedJobId = null;
  const update = () => {
    const job = findJob(filter);
    if (isActive(job)) {
      render(progressSlot, createJobProgress(job));
      if (!activeView.parentNode) render(panel, activeView);
    } else if (!isUnseenFailure(job)) {
      render(panel);
    } else if (job.id !== failedJobId) {
      const message = [
        h("strong", t("job.failed", { title: getJobTitle(job) })),
        createJobError(job),
      ];
      const retryButton = createButton(t("common.retry"), () => controlJob(job, "retry"));
      const dismissButton = createIconButton("close", t("common.close"), () => dismissFailure(job));
      render(panel, createNotice("danger", message, retryButton, dismissButton));
    }
    failedJobId = job?.state === "failed" ? job.id : null;
  };
  jobQueue.subscribe(update, signal);
  update();
  return panel;
}

/** Shown in place of the results that a job is producing. */
export function createBusyState() {
  return createEmptyState({
    icon: "activity",
    title: t("job.busy_title"),
    message: t("job.busy_message"),
  });
}

function createJobError(job) {
  return h("p.job-error", localize(job.error?.message));
}

/** Disabled while the job is active. The caller renders it again with `watchJobStates`. */
export function createJobButton(label, request, { disabled, ...options } = {}) {
  const isDisabled = disabled || isActive(findJob(request));
  return createButton(label, () => startJob(request), { ...options, disabled: isDisabled });
}

export function openJobList() {
  const dialog = openDialog({ title: t("job.list_title"), variant: "live" });
  const createItem = (job) =>
    h(
      "li",
      h(
        ".row",
        h("strong", getJobTitle(job)),
        createBadge(t(`job.state.${job.state}`), STATE_TONES[job.state]),
        h("span.muted.grow", formatTimestamp(job.created_at)),
        isActive(job) && createButton(t("common.cancel"), () => controlJob(job, "cancel")),
        ["failed", "cancelled"].includes(job.state) &&
          createButton(t("common.retry"), () => controlJob(job, "retry")),
      ),
      job.state === "failed" && createJobError(job),
    );
  const update = () => {
    const items = jobQueue.jobs.map(createItem);
    const hint = h("p.muted", items.length ? t("job.list_hint") : t("job.list_empty"));
    render(dialog.body, hint, h("ul.divided", items));
  };
  watchJobStates(update, dialog.signal);
  update();
}
