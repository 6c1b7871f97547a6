// Maps `#/NAME/ARGUMENT?QUERY` to a screen, and keeps that screen's resources up to date.

import { createButton, createEmptyState, createSpinner } from "../components/widgets.js";
import { h, render } from "./dom.js";
import { t } from "./i18n.js";
import { project } from "./project.js";
import { Resource } from "./resource.js";
import { projectChanges } from "./status.js";

const TRANSIENT_CODES = new Set(["disconnected", "busy"]);

/** What a screen receives. Everything that it starts ends when `signal` aborts. */
class ScreenContext {
  root = h(".screen", h(".screen-loading", createSpinner()));
  toolbar = h(".toolbar");
  #controller = new AbortController();
  signal = this.#controller.signal;
  #resources = [project];

  constructor({ argument, query }) {
    Object.assign(this, { argument, query });
    projectChanges.subscribe(() => this.refresh(), this.signal);
  }

  /** Fetch `url`, and again whenever the project changes. */
  async load(url) {
    const resource = await new Resource(url).load();
    this.signal.throwIfAborted();
    this.#resources.push(resource);
    return resource;
  }

  /** Return `{resource}`, or `{error}` and mount the screen again at the project's next change. */
  async tryLoad(url) {
    try {
      return { resource: await this.load(url) };
    } catch (error) {
      this.signal.throwIfAborted();
      projectChanges.subscribe(reloadScreen, this.signal);
      return { error };
    }
  }

  /** Call `listener` now, and after each change of one of `observables`. */
  watch(observables, listener) {
    for (const observable of observables) observable.subscribe(() => listener(), this.signal);
    listener();
  }

  async refresh() {
    try {
      await Promise.all(this.#resources.map((resource) => resource.load()));
    } catch (error) {
      // Mounting again shows the screen's own state for a deleted or unreadable document.
      if (!TRANSIENT_CODES.has(error.code) && !this.signal.aborted) reloadScreen();
    }
  }

  close() {
    this.#controller.abort();
  }
}

let screens = {};
let onNavigate = null;
let context = null;

function parseRoute() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [name, argument] = path.split("/");
  const isKnown = Object.hasOwn(screens, name);
  return { name: isKnown ? name : "overview", argument, query: new URLSearchParams(query) };
}

export async function reloadScreen() {
  const route = parseRoute();
  context?.close();
  const screenContext = (context = new ScreenContext(route));
  onNavigate(route.name, screenContext);
  try {
    if (!project.data) await project.load();
    await screens[route.name](screenContext);
  } catch (error) {
    if (screenContext.signal.aborted) return;
    showFailure(screenContext, error);
    if (!error.code) throw error;
  }
}

function showFailure({ root, signal }, error) {
  projectChanges.subscribe(reloadScreen, signal);
  const actions = createButton(t("common.retry"), reloadScreen, { variant: "primary" });
  const title = t("error.screen_title");
  root.className = "screen";
  render(root, createEmptyState({ icon: "alert", title, message: error.message, actions }));
}

export function navigate(path) {
  location.hash = `#/${path}`;
}

/** Change the address without mounting a screen or adding a history entry. */
export function replacePath(path) {
  history.replaceState(null, "", `#/${path}`);
}

/** `screenTable` maps names to mount functions. `listener` attaches each new context. */
export function startRouter(screenTable, listener) {
  [screens, onNavigate] = [screenTable, listener];
  addEventListener("hashchange", () => {
    for (const dialog of document.querySelectorAll("dialog:not(.connection)")) dialog.close();
    reloadScreen();
  });
  reloadScreen();
}
