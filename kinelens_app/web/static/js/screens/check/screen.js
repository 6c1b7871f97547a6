// Checking a lesson: one highlighted student at a time. The model's guess never reaches the page.

import {
  createBusyState,
  createJobButton,
  createJobPanel,
  watchJobStates,
} from "../../components/jobs.js";
import { showToast } from "../../components/notifications.js";
import {
  createButton,
  createEmptyState,
  createKey,
  createLink,
  createSelect,
} from "../../components/widgets.js";
import { h, render } from "../../core/dom.js";
import { localize, t } from "../../core/i18n.js";
import { navigate, reloadScreen, replacePath } from "../../core/router.js";
import { bindShortcuts, getChoiceKey } from "../../core/shortcuts.js";
import { findJob, isActive } from "../../core/status.js";
import { createStaleNotice } from "../outcomes.js";
import { hasResult } from "../workflows.js";
import { createEstimatePanel } from "./estimate.js";
import { CheckSession } from "./session.js";
import { playMoment, StudentView } from "./student_view.js";

// The most frequent answers get the first keys. Other classes follow in the server's order.
const FREQUENT_CLASSES = ["looking_up", "reading", "writing", "turning", "raising_hand"];

function sortClasses(classes) {
  const getRank = ({ name }) =>
    FREQUENT_CLASSES.includes(name) ? FREQUENT_CLASSES.indexOf(name) : FREQUENT_CLASSES.length;
  return classes.toSorted((a, b) => getRank(a) - getRank(b));
}

function isCheckable(lesson) {
  return hasResult(lesson) && lesson.result.seats > 0;
}

function createUncheckableState(lesson, loadError) {
  if (!lesson) {
    const actions = createLink(t("step.title.lessons"), "#/recordings/lessons", {
      variant: "primary",
    });
    return createEmptyState({
      icon: "classroom",
      title: t("check.empty_title"),
      message: t("check.empty_message"),
      actions,
    });
  }
  if (isActive(findJob({ kind: "assess" }))) return createBusyState();
  const reason =
    loadError?.message ?? localize(lesson.result?.error ?? lesson.result?.no_grade_reason);
  return createEmptyState({
    icon: reason ? "alert" : "classroom",
    title: reason ? t("check.failed_title", lesson) : t("check.unassessed_title", lesson),
    message: reason || t("step.hint.assess"),
    actions: [
      createJobButton(t("outcome.start.assess"), { kind: "assess" }, { variant: "primary" }),
      createLink(t("check.edit_areas"), "#/recordings/lessons"),
    ],
  });
}

function mountWorkspace(context, resource, lessons, getLesson, container) {
  const { signal } = context;
  const session = new CheckSession(resource, signal);
  const view = new StudentView();
  const classes = sortClasses(session.check.classes);
  const answer = (index) =>
    view.visibleItem && session.answer(view.visibleItem, classes[index].name);
  const playVisibleItem = () => view.visibleItem && playMoment(view.visibleItem);
  const goBack = () => session.goBack();
  const answerButtons = classes.map(({ title }, index) =>
    h(
      "button.answer",
      { onclick: () => answer(index) },
      createKey(getChoiceKey(index)),
      h("span.sentence", localize(title)),
    ),
  );
  const backButton = createButton(t("check.back"), goBack, {
    icon: "back",
    key: "Backspace",
    variant: "small",
  });
  const question = h(
    ".dock.question",
    h(
      ".row",
      h("h2.grow", t("check.question")),
      createButton(t("check.play"), playVisibleItem, { icon: "play", key: "P", variant: "small" }),
      backButton,
    ),
    h(".answers", answerButtons),
    h("small", t("check.hidden_guess")),
  );
  const finishedState = createEmptyState({
    icon: "success",
    title: t("check.finished"),
    message: t("check.finished_hint"),
  });
  const [viewSlot, panel] = [h(".slot"), h("aside.side-panel.estimate-panel")];
  const jobPanel = createJobPanel({ kind: "adapt", lesson_id: getLesson().id }, signal);
  let grade = session.check.result.grade;
  const update = () => {
    const { items, result } = session.check;
    if (!getLesson()) return;
    if (result.grade && !grade) showToast(t("check.graded", result));
    grade = result.grade;
    view.showItems(session.upcomingItems);
    render(viewSlot, items.length ? view.element : finishedState);
    render(panel, createEstimatePanel(session, getLesson(), jobPanel));
    backButton.disabled = !session.canGoBack;
    for (const button of answerButtons) button.disabled = !items.length;
  };
  const shortcuts = [
    { keys: classes.map((_, index) => getChoiceKey(index)), run: answer },
    { keys: ["Backspace", "ArrowLeft", "Ctrl+Z"], run: goBack },
    { keys: ["P", "Space"], run: playVisibleItem },
  ];
  bindShortcuts(() => shortcuts, signal);
  render(container, h(".stage.check-stage", h(".check-main", viewSlot, question), panel));
  watchJobStates(update, signal);
  context.watch([session, lessons], update);
}

function renderToolbar(toolbar, lessons, lesson) {
  if (toolbar.matches(":has(select:focus)")) return;
  const options = lessons.map(({ id, name }) => [id, name]);
  const reportUrl = lesson.result?.report_url;
  render(
    toolbar,
    createSelect(t("lesson.name"), options, lesson.id, (id) => navigate(`check/${id}`)),
    h(".grow"),
    reportUrl &&
      createLink(t("results.report"), reportUrl, {
        variant: "quiet",
        icon: "report",
        target: "_blank",
      }),
    createLink(t("check.go_to_term"), "#/results/term", { variant: "quiet", icon: "forward" }),
  );
}

export async function mountCheck(context) {
  const { signal, root } = context;
  const lessons = await context.load("/api/lessons");
  const findLesson = (predicate) => lessons.data.lessons.find(predicate);
  const initialLesson =
    findLesson(({ id }) => id === context.argument) ??
    findLesson(({ result }) => !result?.grade) ??
    lessons.data.lessons[0];
  const getLesson = () => findLesson(({ id }) => id === initialLesson?.id);
  const isReady = Boolean(initialLesson) && isCheckable(initialLesson);
  if (initialLesson) replacePath(`check/${initialLesson.id}`);
  const { resource, error } = isReady
    ? await context.tryLoad(`/api/lessons/${initialLesson.id}/check`)
    : {};
  const jobPanel = createJobPanel({ kind: "assess" }, signal);
  const [notices, content] = [h(".slot"), h(".slot")];
  root.classList.add("workspace");
  render(root, notices, content);
  if (resource) mountWorkspace(context, resource, lessons, getLesson, content);
  const update = () => {
    const lesson = getLesson();
    const isChanged = lesson
      ? isCheckable(lesson) !== isReady
      : initialLesson || lessons.data.lessons.length;
    if (isChanged) return reloadScreen();
    if (lesson) renderToolbar(context.toolbar, lessons.data.lessons, lesson);
    render(
      notices,
      resource && lesson.is_stale && createStaleNotice("assess", lessons.data.lessons),
      jobPanel,
    );
    return !resource && render(content, createUncheckableState(lesson, error));
  };
  watchJobStates(update, signal);
  context.watch([lessons], update);
}
