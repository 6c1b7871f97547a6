// Reviewing rods: selects a hole, or says what counting still needs.

import {
  createBusyState,
  createJobButton,
  createJobPanel,
  watchJobStates,
} from "../../components/jobs.js";
import { createEmptyState, createLink, createSelect } from "../../components/widgets.js";
import { h, render } from "../../core/dom.js";
import { localize, t } from "../../core/i18n.js";
import { project } from "../../core/project.js";
import { navigate, reloadScreen, replacePath } from "../../core/router.js";
import { findJob, isActive } from "../../core/status.js";
import { createStaleNotice, getVerdict } from "../outcomes.js";
import { getRodSteps, hasResult, needsReview } from "../workflows.js";
import { mountWorkspace } from "./workspace.js";

function createUncountedState(hole, steps, loadError) {
  const step = steps.find(({ isDone }) => !isDone);
  if (step.id !== "review") {
    const actions = createLink(t(`step.title.${step.id}`), step.href, { variant: "primary" });
    return createEmptyState({
      icon: "rod",
      title: t("review.empty_title"),
      message: t(`step.hint.${step.id}`),
      actions,
    });
  }
  if (isActive(findJob({ kind: "count" }))) return createBusyState();
  const error = loadError?.message ?? localize(hole.result?.error);
  return createEmptyState({
    icon: error ? "alert" : "rod",
    title: error ? t("review.failed_title", hole) : t("review.uncounted_title", hole),
    message: error || t("review.uncounted_message"),
    actions: [
      createJobButton(t("outcome.start.count"), { kind: "count" }, { variant: "primary" }),
      Boolean(error) && createLink(t("hole.edit"), "#/recordings/holes"),
    ],
  });
}

function renderToolbar(toolbar, holes, hole) {
  if (toolbar.matches(":has(select:focus)")) return;
  const options = holes.map((item) => [
    item.id,
    `${item.name} · ${t(`verdict.${getVerdict(item)}`)}`,
  ]);
  const nextHole = [...holes.slice(holes.indexOf(hole)), ...holes].find(
    (item) => item !== hole && needsReview(item),
  );
  const variant = needsReview(hole) || !hasResult(hole) ? "quiet" : "primary";
  render(
    toolbar,
    createSelect(t("hole.name"), options, hole.id, (id) => navigate(`review/${id}`)),
    h(".grow"),
    nextHole
      ? createLink(t("review.next_hole"), `#/review/${nextHole.id}`, { variant, icon: "forward" })
      : createLink(t("review.go_to_register"), "#/results/register", { variant, icon: "forward" }),
  );
}

export async function mountReview(context) {
  const { signal, root } = context;
  const [holes, recordings] = await Promise.all(
    ["holes", "recordings"].map((name) => context.load(`/api/${name}`)),
  );
  const findHole = (predicate) => holes.data.holes.find(predicate);
  const initialHole =
    findHole(({ id }) => id === context.argument) ?? findHole(needsReview) ?? holes.data.holes[0];
  const getHole = () => findHole(({ id }) => id === initialHole?.id);
  const isCounted = Boolean(initialHole) && hasResult(initialHole);
  if (initialHole) replacePath(`review/${initialHole.id}`);
  const { resource: rods, error } = isCounted
    ? await context.tryLoad(`/api/holes/${initialHole.id}/rods`)
    : {};
  const models = !rods && (await context.load("/api/models"));
  const jobPanel = createJobPanel({ kind: "count" }, signal);
  const [notices, content] = [h(".slot"), h(".slot")];
  root.classList.add("workspace");
  render(root, notices, content);
  if (rods) mountWorkspace(context, rods, recordings.data.recordings, content);
  const update = () => {
    const hole = getHole();
    const isChanged = hole ? hasResult(hole) !== isCounted : initialHole || holes.data.holes.length;
    if (isChanged) return reloadScreen();
    if (hole) renderToolbar(context.toolbar, holes.data.holes, hole);
    render(
      notices,
      rods && hole.is_stale && createStaleNotice("count", holes.data.holes),
      jobPanel,
    );
    if (rods) return undefined;
    const steps = getRodSteps({ ...recordings.data, ...holes.data, models: models.data });
    return render(content, createUncountedState(hole, steps, error));
  };
  watchJobStates(update, signal);
  context.watch(rods ? [holes] : [holes, recordings, models, project], update);
}
