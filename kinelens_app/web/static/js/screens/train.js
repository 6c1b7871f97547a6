// Training, and each model's held-out result.

import { createJobPanel, watchJobStates } from "../components/jobs.js";
import {
  createBadge,
  createButton,
  createClassName,
  createLink,
  createNotice,
  createTable,
} from "../components/widgets.js";
import { h, render } from "../core/dom.js";
import { formatDuration, formatPercent, formatTimestamp, NO_VALUE } from "../core/format.js";
import { localize, t } from "../core/i18n.js";
import {
  getClassColor,
  getSettings,
  IDLE_CLASS,
  project,
  updateSettings,
} from "../core/project.js";
import { findJob, isActive, startJob } from "../core/status.js";
import { formatInterval } from "./outcomes.js";

/** `entries` is `[[className, value]]`. A bar is full at `maxValue`. */
function createClassBars(entries, maxValue, formatValue) {
  const order = [...getSettings().classes, IDLE_CLASS];
  const rows = entries
    .toSorted(([a], [b]) => order.indexOf(a) - order.indexOf(b))
    .map(([name, value]) => {
      const style = { width: `${(100 * value) / maxValue}%`, background: getClassColor(name) };
      return [
        createClassName(name),
        h(".bar", h("span", { style })),
        h("span.numeric", formatValue(value)),
      ];
    });
  return h(".class-bars", rows);
}

function createTrainingCard({ models, training }, jobPanel) {
  const isNeeded = !models.length || training.has_new_labels;
  const isTraining = isActive(findJob({ kind: "train" }));
  const startTraining = async () => {
    // A model that was selected by hand would otherwise stay in use after this training.
    if (getSettings().model_id) await updateSettings({ model_id: null });
    await startJob({ kind: "train" });
  };
  const button = createButton(t("train.start"), startTraining, {
    icon: "train",
    variant: isNeeded && training.can_train ? "primary large" : "large",
    disabled: !training.can_train || isTraining,
  });
  let state = isNeeded ? "ready" : "current";
  if (!training.can_train) state = "blocked";
  if (isTraining) state = "running";
  const labelLink = createLink(t("train.label_more"), "#/label", {
    variant: training.can_train ? null : "primary",
  });
  return h(
    "section.card.stack",
    h(
      ".row",
      h(".grow", h("h2", t(`train.title.${state}`)), h("p.muted", t("train.explanation"))),
      button,
    ),
    training.message &&
      createNotice(training.can_train ? "info" : "warning", localize(training.message), labelLink),
    jobPanel,
  );
}

function createScore(title, accuracy, note, className) {
  return h(
    ".score",
    { class: className },
    h("span", title),
    h("strong", formatPercent(accuracy)),
    h("small", note),
  );
}

function createResultCard(model) {
  const { previous } = model;
  const interval = t("outcome.interval", { interval: formatInterval(model.accuracy_ci95) });
  const sharedNote =
    previous && t("train.same_footage", { duration: formatDuration(previous.seconds) });
  const scores = previous
    ? [
        createScore(t("train.this_model"), previous.current_accuracy, sharedNote, "current"),
        createScore(t("train.previous_model"), previous.accuracy, sharedNote),
      ]
    : createScore(t("train.accuracy"), model.accuracy, model.accuracy_ci95 && interval, "current");
  return h(
    "section.card.stack",
    h(
      ".row",
      h("h2.grow", t("train.result")),
      model.demo && createBadge(t("outcome.demo"), "warning"),
    ),
    h(".scores", scores),
    h("p", localize(model.summary)),
    h(
      ".row.wrap",
      createLink(t("train.correct_drafts"), "#/label", { icon: "draft" }),
      createLink(t("train.count_rods"), "#/review", { variant: "primary", icon: "forward" }),
    ),
  );
}

function createClassCard({ training }, model) {
  const durations = Object.entries(training.seconds_by_class);
  const maxSeconds = Math.max(1, ...durations.map(([, seconds]) => seconds));
  const recalls = Object.entries(model?.per_class ?? {});
  return h(
    "section.card.stack",
    recalls.length > 0 && [
      h("h2", t("train.per_class")),
      createClassBars(recalls, 1, formatPercent),
    ],
    h("h2", t("train.labelled_time")),
    durations.length
      ? createClassBars(durations, maxSeconds, formatDuration)
      : h("p.muted", t("train.no_labels")),
  );
}

function createHistory({ models, active_id: activeId }) {
  const createAction = ({ id }) => {
    if (id === activeId) return createBadge(t("train.in_use"), "success");
    const selectModel = () => updateSettings({ model_id: id === models[0].id ? null : id });
    return createButton(t("train.use"), selectModel, { variant: "small" });
  };
  const columns = [
    { title: t("train.trained_at"), getCell: (model) => formatTimestamp(model.created_at) },
    {
      title: t("train.labelled_time"),
      getCell: ({ labelled_seconds: seconds }) => (seconds ? formatDuration(seconds) : NO_VALUE),
    },
    { title: t("train.accuracy"), getCell: (model) => formatPercent(model.accuracy) },
    { getCell: createAction, class: "actions" },
  ];
  return [h("h2", t("train.history")), createTable(columns, models)];
}

export async function mountTrain(context) {
  const resource = await context.load("/api/models");
  const jobPanel = createJobPanel({ kind: "train" }, context.signal);
  const update = () => {
    const { data } = resource;
    const model = data.models.find(({ id }) => id === data.active_id);
    const placeholder = h(
      "section.card.stack",
      h("h2", t("train.result")),
      h("p.muted", t("train.no_model")),
    );
    const page = h(
      ".page",
      createTrainingCard(data, jobPanel),
      h(".columns", model ? createResultCard(model) : placeholder, createClassCard(data, model)),
      data.models.length > 1 && createHistory(data),
    );
    render(context.root, page);
  };
  watchJobStates(update, context.signal);
  context.watch([project, resource], update);
}
