// The register and the term view, with their reports and workbooks.

import { createJobPanel, watchJobStates } from "../components/jobs.js";
import {
  createButton,
  createEmptyState,
  createLink,
  createNotice,
  createTable,
  createTabs,
} from "../components/widgets.js";
import { fetchResponse } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { formatList, formatMetres, formatPercent, NO_VALUE } from "../core/format.js";
import { localize, t } from "../core/i18n.js";
import { project } from "../core/project.js";
import {
  createIntervalBar,
  createLessonBadge,
  createStaleBadge,
  createStaleNotice,
  createVerdictBadge,
  formatDepth,
  formatGradeRange,
  formatInterval,
  getVerdict,
  VERDICT_TONES,
} from "./outcomes.js";
import { hasResult } from "./workflows.js";

const DOWNLOAD_LIFETIME_MS = 60_000;

// A plain link would save a failure, such as a workbook that Excel has locked, without its message.
async function downloadWorkbook(url, name) {
  const href = URL.createObjectURL(await (await fetchResponse(url)).blob());
  h("a", { href, download: `${name}.xlsx` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}

function createFileActions({ report_url: reportUrl, workbook_url: workbookUrl }, name, isRow) {
  const reportOptions = { icon: "report", target: "_blank", variant: isRow && "quiet small" };
  const workbookOptions = { icon: "download", variant: isRow ? "quiet small" : "primary" };
  const download = () => downloadWorkbook(workbookUrl, name);
  return [
    reportUrl &&
      createLink(isRow ? t("results.report") : t("results.open_report"), reportUrl, reportOptions),
    workbookUrl && createButton(isRow ? "Excel" : t("results.download"), download, workbookOptions),
  ];
}

function createVerdictFilter(holes, selectedVerdict, onSelect) {
  const groups = Map.groupBy(holes, getVerdict);
  const createTile = (verdict, title, count) =>
    h(
      "button.tile",
      {
        class: VERDICT_TONES[verdict],
        "aria-pressed": verdict === selectedVerdict,
        onclick: () => onSelect(verdict),
      },
      h("strong", count),
      h("span", title),
    );
  const verdicts = Object.keys(VERDICT_TONES).filter(
    (verdict) =>
      groups.has(verdict) ||
      ["supported", "short", "needs_review", selectedVerdict].includes(verdict),
  );
  return h(
    ".tiles",
    createTile(null, t("results.all_holes"), holes.length),
    verdicts.map((verdict) =>
      createTile(verdict, t(`verdict.${verdict}`), groups.get(verdict)?.length ?? 0),
    ),
  );
}

function createRegisterTable(holes) {
  const getCount = (name) => (hole) => (hasResult(hole) ? hole.result[name] : NO_VALUE);
  const getCause = ({ result }) =>
    localize(result?.error) || formatList(result?.review_causes.map(localize) ?? []);
  const columns = [
    { title: t("hole.name"), getCell: (hole) => h("strong", hole.name) },
    { title: t("rod.confirmed"), getCell: getCount("confirmed"), class: "numeric" },
    { title: t("rod.doubtful"), getCell: getCount("doubtful"), class: "numeric" },
    {
      title: t("review.counted_depth"),
      getCell: (hole) => formatDepth(hole.result),
      class: "numeric",
    },
    {
      title: t("review.claimed_depth"),
      getCell: (hole) => formatMetres(hole.claimed_depth),
      class: "numeric",
    },
    {
      title: t("review.verdict"),
      getCell: (hole) =>
        h(
          ".row.wrap",
          createVerdictBadge(hole),
          createStaleBadge(hole),
          h("small", getCause(hole)),
        ),
    },
    {
      class: "actions",
      getCell: (hole) =>
        hasResult(hole) && [
          createLink(t("results.review"), `#/review/${hole.id}`, {
            variant: "quiet small",
            icon: "review",
          }),
          createFileActions(hole.result, hole.name, true),
        ],
    },
  ];
  return createTable(columns, holes);
}

function createTermTable(lessons) {
  const createScore = ({ result }) =>
    result?.score == null
      ? h("small", localize(result?.error ?? result?.no_grade_reason))
      : h(
          ".score-cell",
          h("strong.numeric", formatPercent(result.score)),
          createIntervalBar(result.score, result.score_ci95),
          h("small", formatInterval(result.score_ci95)),
        );
  const createGrade = (lesson) =>
    h(
      ".row.wrap",
      createLessonBadge(lesson),
      createStaleBadge(lesson),
      lesson.result?.grade_range && h("small", formatGradeRange(lesson.result)),
    );
  const getDetails = (lesson) =>
    [lesson.date, lesson.class_name, lesson.subject].filter(Boolean).join(" · ");
  const columns = [
    {
      title: t("lesson.name"),
      getCell: (lesson) => [h("strong", lesson.name), h("small.block", getDetails(lesson))],
    },
    { title: t("results.score"), getCell: createScore },
    { title: t("check.grade"), getCell: createGrade },
    {
      title: t("check.head_up_rate"),
      getCell: ({ result }) => formatPercent(result?.head_up_rate),
      class: "numeric",
    },
    {
      class: "actions",
      getCell: (lesson) =>
        hasResult(lesson) && [
          createLink(t("results.check"), `#/check/${lesson.id}`, {
            variant: "quiet small",
            icon: "target",
          }),
          createFileActions(lesson.result, lesson.name, true),
        ],
    },
  ];
  return createTable(columns, lessons);
}

async function mountRegister(context, content) {
  const resource = await context.load("/api/holes");
  const jobPanel = createJobPanel({ kind: "count" }, context.signal);
  let selectedVerdict = null;
  const selectVerdict = (verdict) => {
    selectedVerdict = verdict;
    update();
  };
  const update = () => {
    const { holes } = resource.data;
    const shownHoles = holes.filter(
      (hole) => !selectedVerdict || getVerdict(hole) === selectedVerdict,
    );
    render(
      content.actions,
      createFileActions(resource.data, `${project.data.name} ${t("results.tab.register")}`),
    );
    if (!holes.length) return render(content.body, createEmptyResults("register", "rod", "holes"));
    render(
      content.body,
      createStaleNotice("count", holes),
      jobPanel,
      holes.some(({ result }) => result?.demo) && createNotice("warning", t("results.demo")),
      createVerdictFilter(holes, selectedVerdict, selectVerdict),
      shownHoles.length ? createRegisterTable(shownHoles) : h("p.muted", t("results.no_match")),
    );
  };
  watchJobStates(update, context.signal);
  context.watch([resource], update);
}

async function mountTerm(context, content) {
  const resource = await context.load("/api/lessons");
  const jobPanel = createJobPanel({ kind: "assess" }, context.signal);
  const [summary, report] = [h(".slot"), h(".slot")];
  render(content.body, summary, report);
  const updateSummary = () => {
    const { lessons } = resource.data;
    render(
      content.actions,
      createFileActions(resource.data, `${project.data.name} ${t("results.tab.term")}`),
    );
    if (!lessons.length) return render(summary, createEmptyResults("term", "classroom", "lessons"));
    render(summary, createStaleNotice("assess", lessons), jobPanel, createTermTable(lessons));
  };
  watchJobStates(updateSummary, context.signal);
  context.watch([resource], () => {
    const { report_url: src, lessons } = resource.data;
    updateSummary();
    render(
      report,
      src && lessons.length > 0 && h("iframe.card.report", { src, title: t("results.tab.term") }),
    );
  });
}

function createEmptyResults(name, icon, recordingsTab) {
  return createEmptyState({
    icon,
    title: t(`results.empty_title.${name}`),
    message: t(`results.empty_message.${name}`),
    actions: createLink(t(`step.title.${recordingsTab}`), `#/recordings/${recordingsTab}`, {
      variant: "primary",
    }),
  });
}

export async function mountResults(context) {
  const { counts } = project.data;
  const mounters = { register: mountRegister, term: mountTerm };
  const defaultTab = counts.lessons && !counts.holes ? "term" : "register";
  const currentTab = Object.hasOwn(mounters, context.argument) ? context.argument : defaultTab;
  const tabs = Object.keys(mounters).map((id) => ({ id, title: t(`results.tab.${id}`) }));
  const content = { actions: h(".row"), body: h(".slot") };
  await mounters[currentTab](context, content);
  const header = h(".page-header", createTabs("results", tabs, currentTab), content.actions);
  render(context.root, h(".page", header, content.body));
}
