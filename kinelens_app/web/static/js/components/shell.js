// The frame around every screen: navigation, jobs, language, save state and connection state.

import { connection } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { getLanguage, LANGUAGE_NAMES, t } from "../core/i18n.js";
import { project } from "../core/project.js";
import { saveState } from "../core/saving.js";
import { isActive, isUnseenFailure, jobQueue } from "../core/status.js";
import { openDialog } from "./dialog.js";
import { createIcon } from "./icons.js";
import { createJobProgress, getJobTitle, openJobList } from "./jobs.js";
import { showToast } from "./notifications.js";
import { createSpinner } from "./widgets.js";

const NAVIGATION = [
  { screens: ["overview", "recordings"] },
  { section: "rods", screens: ["label", "train", "review"] },
  { section: "lessons", screens: ["check"] },
  { section: "output", screens: ["results"] },
];
const SCREEN_ICONS = { check: "classroom" };

export class Shell {
  #sidebar = h("aside.sidebar");
  #main = h("main");
  #projectName = h("small.truncate");
  #jobButton = h("button.job-tray", { type: "button", onclick: openJobList });
  #saveIndicator = h(".save-state", { role: "status" });
  #connectionDialog = null;
  #onLanguageChange;

  constructor(onLanguageChange) {
    this.#onLanguageChange = onLanguageChange;
    document.body.append(this.#sidebar, this.#main);
    project.subscribe(() => this.#renderProjectName());
    saveState.subscribe(() => this.#renderSaveState());
    connection.subscribe(() => this.#renderConnection());
    jobQueue.subscribe((finishedJobs) => {
      this.#renderJobs();
      for (const job of finishedJobs) {
        if (job.state === "done") showToast(t(`job.done.${job.kind}`));
        if (job.state === "failed")
          showToast(t("job.failed", { title: getJobTitle(job) }), "danger");
      }
    });
  }

  showScreen(name, { root, toolbar }) {
    const title = t(`screen.${name}`);
    // A refused edit was reported on the screen that made it.
    if (!saveState.pendingCount) saveState.hasFailed = false;
    document.title = `${title} · Kinelens`;
    const header = h("header.topbar", h("h1", title), toolbar, this.#saveIndicator);
    this.#main.replaceChildren(header, root);
    this.#renderSidebar(name);
    this.#renderProjectName();
    this.#renderJobs();
    this.#renderSaveState();
  }

  #renderSidebar(currentName) {
    const createLink = (name) =>
      h(
        "a",
        { href: `#/${name}`, "aria-current": name === currentName ? "page" : null },
        createIcon(SCREEN_ICONS[name] ?? name),
        t(`screen.${name}`),
      );
    const links = NAVIGATION.map(({ section, screens }) => [
      section && h("span.section", t(`section.${section}`)),
      screens.map(createLink),
    ]);
    const languageButtons = Object.entries(LANGUAGE_NAMES).map(([code, name]) => {
      const onclick = () => this.#onLanguageChange(code);
      return h("button", { lang: code, "aria-pressed": code === getLanguage(), onclick }, name);
    });
    const logo = h("img", { src: "/static/logo.svg", alt: "" });
    render(
      this.#sidebar,
      h(".brand", logo, h(".grow", h("strong", "Kinelens"), this.#projectName)),
      h("nav", { "aria-label": t("shell.navigation") }, links),
      this.#jobButton,
      h(".languages", languageButtons),
    );
  }

  #renderProjectName() {
    this.#projectName.textContent = project.data?.name ?? "";
    this.#projectName.title = project.data?.directory ?? "";
  }

  #renderJobs() {
    const activeJobs = jobQueue.jobs.filter(isActive);
    const hasFailed = !activeJobs.length && isUnseenFailure(jobQueue.jobs[0]);
    const title = hasFailed ? t("job.last_failed") : t("job.list_title");
    const count = activeJobs.length > 0 && h("span.count", activeJobs.length);
    const icon = createIcon(hasFailed ? "alert" : "activity");
    this.#jobButton.classList.toggle("failed", hasFailed);
    render(
      this.#jobButton,
      h(".row", icon, h("span.grow", title), count),
      activeJobs.length > 0 && createJobProgress(activeJobs.at(-1)),
    );
  }

  #renderSaveState() {
    const state = saveState.status;
    const icon =
      state === "saving" ? createSpinner() : createIcon(state === "saved" ? "check" : "alert");
    this.#saveIndicator.dataset.state = state;
    render(this.#saveIndicator, icon, t(`save.${state}`));
  }

  #renderConnection() {
    this.#renderSaveState();
    this.#connectionDialog?.close();
    if (!connection.isLost) return;
    const count = saveState.pendingCount;
    this.#connectionDialog = openDialog({
      title: t("connection.title"),
      variant: "connection",
      isDismissible: false,
      content: [
        h("p", t("connection.message")),
        h("p", h("strong", count ? t("connection.pending", { count }) : t("connection.saved"))),
        h(".row.muted", createSpinner(), t("connection.waiting")),
      ],
    });
  }
}
