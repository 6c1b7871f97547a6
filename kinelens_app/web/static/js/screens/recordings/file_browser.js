// Selects videos on the server's disk. A browser's own file picker would hide their paths.

import { openDialog } from "../../components/dialog.js";
import { createIcon } from "../../components/icons.js";
import {
  createButton,
  createIconButton,
  createNotice,
  createSpinner,
} from "../../components/widgets.js";
import { requestJson } from "../../core/api.js";
import { h, render } from "../../core/dom.js";
import { formatBytes } from "../../core/format.js";
import { t } from "../../core/i18n.js";

let lastPath = null;

/** `onSubmit` receives the selected videos' paths, or the directory's. An error keeps it open. */
export function openFileBrowser({ title, hint, isRelinking, onSubmit }) {
  const dialog = openDialog({ title, variant: "medium file-browser" });
  const selectedPaths = new Set();
  let listing = null;
  let errorMessage = null;
  let requestCount = 0;

  const openDirectory = async (path) => {
    const requestIndex = ++requestCount;
    const query = path ? `?${new URLSearchParams({ path })}` : "";
    try {
      const result = await requestJson("GET", `/api/browse${query}`);
      if (requestIndex !== requestCount) return;
      [listing, lastPath, errorMessage] = [result, result.path, null];
      selectedPaths.clear();
      render(dialog.body);
    } catch (error) {
      // The last directory may have been on a drive that is no longer attached.
      if (!listing && path) return openDirectory(null);
      errorMessage = error.message;
    }
    update();
  };

  const submit = async (paths) => {
    try {
      await onSubmit(paths);
      dialog.close();
    } catch (error) {
      errorMessage = error.message;
      update();
    }
  };

  const createDirectoryButton = ({ name, path }) =>
    h(
      "button.entry",
      { onclick: () => openDirectory(path), title: path },
      createIcon("directory"),
      h("span.truncate", name),
    );

  const createVideoEntry = ({ name, path, bytes, is_added: isAdded }) => {
    const onchange = ({ target }) => {
      if (isRelinking) selectedPaths.clear();
      selectedPaths[target.checked ? "add" : "delete"](path);
      updateFooter();
    };
    const isDisabled = isAdded && !isRelinking;
    const checked = isDisabled || selectedPaths.has(path);
    return h(
      "label.entry",
      h("input", {
        type: isRelinking ? "radio" : "checkbox",
        name: "video",
        checked,
        disabled: isDisabled,
        onchange,
      }),
      createIcon("recordings"),
      h("span.grow.truncate", { title: name }, name),
      h("small", isDisabled ? t("browser.already_added") : formatBytes(bytes)),
    );
  };

  const updateFooter = () => {
    const count = selectedPaths.size;
    const directoryLabel = isRelinking ? t("browser.search_directory") : t("browser.add_directory");
    const selectionLabel = isRelinking
      ? t("browser.use_file")
      : t("browser.add_selected", { count });
    render(
      dialog.footer,
      createButton(t("common.cancel"), () => dialog.close()),
      createButton(directoryLabel, () => submit([listing.path]), { disabled: !listing }),
      createButton(selectionLabel, () => submit([...selectedPaths]), {
        variant: "primary",
        disabled: !count,
      }),
    );
  };

  const createListing = ({ path, parent, roots, directories, videos, is_truncated: isTruncated }) =>
    h(
      ".browser",
      h("nav.scroll", roots.map(createDirectoryButton)),
      h(
        ".browser-path",
        createIconButton("up", t("browser.up"), () => openDirectory(parent), { disabled: !parent }),
        h("span.truncate", { title: path }, path),
      ),
      h(
        ".entries.scroll",
        directories.map(createDirectoryButton),
        videos.map(createVideoEntry),
        !directories.length && !videos.length && h("p.muted", t("browser.empty")),
        isTruncated && h("p.muted", t("browser.truncated")),
      ),
    );

  const update = () => {
    const error = errorMessage && createNotice("danger", errorMessage);
    render(
      dialog.body,
      h("p.muted", hint),
      error,
      listing ? createListing(listing) : !error && createSpinner(),
    );
    updateFooter();
  };

  update();
  openDirectory(lastPath);
}
