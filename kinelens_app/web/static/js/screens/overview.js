// The start screen: each workflow's steps, with the next one marked.

import { createIcon } from "../components/icons.js";
import { createJobButton, createJobPanel, watchJobStates } from "../components/jobs.js";
import { createLink, createNotice } from "../components/widgets.js";
import { h, render } from "../core/dom.js";
import { formatDuration } from "../core/format.js";
import { t } from "../core/i18n.js";
import { project } from "../core/project.js";
import { findJob, isActive } from "../core/status.js";
import { getLessonSteps, getRodSteps, needsReview, sumLabelledSeconds } from "./workflows.js";

function createWorkflowCard(name, icon, steps) {
  const nextStep = steps.find((step) => !step.isDone);
  const createStep = (step, index) =>
    h(
      "li",
      { class: step === nextStep ? "next" : step.isDone && "done" },
      h("span.step-marker", step.isDone ? createIcon("check") : index + 1),
      h("a.grow", { href: step.href }, t(`step.title.${step.id}`)),
      step === nextStep
        ? createLink(t("overview.continue"), step.href, { variant: "primary small" })
        : h("span.muted", step.isDone && step.detail),
      step === nextStep && h("p.muted", t(`step.hint.${step.id}`)),
    );
  return h(
    "section.card.workflow",
    h(
      "header",
      h(".emblem", createIcon(icon)),
      h("div", h("h2", t(`workflow.title.${name}`)), h("p.muted", t(`workflow.summary.${name}`))),
    ),
    h("ol.steps", steps.map(createStep)),
    !nextStep && createLink(t("overview.see_results"), `#/results/${name}`, { variant: "primary" }),
  );
}

function createWelcome() {
  const strip = h(
    ".welcome-strip",
    Array.from({ length: 9 }, () => h("span")),
  );
  return h(
    "section.welcome",
    h(
      ".stack",
      h("h2", t("overview.welcome")),
      h("p", t("overview.introduction")),
      h(
        ".row",
        createLink(t("recordings.add"), "#/recordings?add", { variant: "primary", icon: "add" }),
        createJobButton(t("overview.example"), { kind: "example" }, { icon: "draft" }),
      ),
    ),
    h(".welcome-art", { "aria-hidden": true }, h(".welcome-video", createIcon("play")), strip),
  );
}

function createSummary({ recordings, holes, lessons }) {
  const uncheckedLessons = lessons.filter(({ result }) => result?.score != null && !result.grade);
  const createTile = (title, href, value, isUrgent) =>
    h("a.tile", { href, class: isUrgent && "warning" }, h("strong", value), h("span", title));
  const createTaskTile = (title, href, { length }) => createTile(title, href, length, length > 0);
  return h(
    ".tiles",
    createTile(t("screen.recordings"), "#/recordings", recordings.length),
    createTile(t("train.labelled_time"), "#/label", formatDuration(sumLabelledSeconds(recordings))),
    createTaskTile(t("overview.holes_to_review"), "#/review", holes.filter(needsReview)),
    createTaskTile(t("overview.lessons_to_check"), "#/check", uncheckedLessons),
  );
}

export async function mountOverview(context) {
  const names = ["recordings", "models", "holes", "lessons"];
  const resources = await Promise.all(names.map((name) => context.load(`/api/${name}`)));
  const examplePanel = createJobPanel({ kind: "example" }, context.signal);
  const update = () => {
    const [{ recordings }, models, { holes }, { lessons }] = resources.map(({ data }) => data);
    const isGenerating = isActive(findJob({ kind: "example" }));
    const count = recordings.filter(({ status }) =>
      ["missing", "unreadable"].includes(status),
    ).length;
    const recordingsLink = createLink(t("screen.recordings"), "#/recordings");
    const page = h(
      ".page",
      project.data.is_empty || isGenerating
        ? createWelcome()
        : createSummary({ recordings, holes, lessons }),
      examplePanel,
      count > 0 && createNotice("warning", t("overview.unavailable", { count }), recordingsLink),
      h(
        ".columns",
        createWorkflowCard("register", "rod", getRodSteps({ recordings, models, holes })),
        createWorkflowCard("term", "classroom", getLessonSteps({ recordings, lessons })),
      ),
    );
    render(context.root, page);
  };
  watchJobStates(update, context.signal);
  context.watch([project, ...resources], update);
}
