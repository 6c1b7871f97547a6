// The dialog that edits the classes and the order of one rod's steps. Each change is saved.

import { addCloseButton, openDialog } from "../../components/dialog.js";
import { createIcon } from "../../components/icons.js";
import {
  createButton,
  createClassName,
  createIconButton,
  createKey,
  createSwatch,
} from "../../components/widgets.js";
import { ApiError, requestJson } from "../../core/api.js";
import { h, render } from "../../core/dom.js";
import { getClassTitle, getLanguage, t } from "../../core/i18n.js";
import { getSettings, project, updateSettings } from "../../core/project.js";
import { getChoiceKey } from "../../core/shortcuts.js";

function mergeNames(names, newNames) {
  return [...new Set([...names, ...newNames])];
}

function excludeName(names, name) {
  return names.filter((other) => other !== name);
}

export async function applyRodPreset() {
  const { rods } = await requestJson("GET", "/api/presets");
  // The other language's steps are the same classes, and must not be added twice.
  const existingSteps = Object.values(rods).find((names) =>
    names.some((name) => getSettings().classes.includes(name)),
  );
  const steps = existingSteps ?? rods[getLanguage()];
  await updateSettings(({ classes }) => ({ classes: mergeNames(classes, steps), cycle: steps }));
}

export async function applyTeacherPreset() {
  const { teacher } = await requestJson("GET", "/api/presets");
  await updateSettings(({ classes, prompts }) => ({
    classes: mergeNames(classes, Object.keys(teacher)),
    prompts: { ...teacher, ...prompts },
  }));
}

function createClassRow(name, index, classes) {
  const rename = async ({ target }) => {
    try {
      await project.edit("POST", "/api/classes/rename", { old: name, new: target.value.trim() });
    } catch (error) {
      target.value = getClassTitle(name);
      throw error;
    }
  };
  const moveTo = (newIndex) => () =>
    updateSettings(({ classes }) => ({
      classes: excludeName(classes, name).toSpliced(newIndex, 0, name),
    }));
  const remove = () =>
    updateSettings(({ classes, cycle, prompts: { [name]: _, ...prompts } }) => ({
      classes: excludeName(classes, name),
      cycle: excludeName(cycle, name),
      prompts,
    }));
  return h(
    "li.row",
    createKey(getChoiceKey(index) ?? " "),
    createSwatch(name),
    h("input.grow", {
      value: getClassTitle(name),
      "aria-label": t("classes.name"),
      onchange: rename,
    }),
    createIconButton("up", t("classes.move_up"), moveTo(index - 1), { disabled: index === 0 }),
    createIconButton("down", t("classes.move_down"), moveTo(index + 1), {
      disabled: index === classes.length - 1,
    }),
    createIconButton("delete", t("common.delete"), remove),
  );
}

function createCycleEditor({ classes, cycle }) {
  const createStep = (name, index) =>
    h(
      "li.row",
      h("span.step-marker", index + 1),
      h(".grow", createClassName(name)),
      createIconButton("close", t("common.remove"), () =>
        updateSettings(({ cycle }) => ({ cycle: excludeName(cycle, name) })),
      ),
    );
  const createAppendButton = (name) => {
    const append = () => updateSettings(({ cycle }) => ({ cycle: mergeNames(cycle, [name]) }));
    return createButton(getClassTitle(name), append, { variant: "small", icon: "add" });
  };
  return [
    cycle.length > 0 && h("ol.parts.cycle", cycle.map(createStep)),
    h(".row.wrap", classes.filter((name) => !cycle.includes(name)).map(createAppendButton)),
  ];
}

export function openClassEditor() {
  const classList = h("ul.class-rows");
  const cycleEditor = h(".stack");
  const nameInput = h("input.grow", {
    placeholder: t("classes.new"),
    "aria-label": t("classes.new"),
    autofocus: true,
  });
  const addClass = async (event) => {
    event.preventDefault();
    const name = nameInput.value.trim();
    if (!name) return;
    if (getSettings().classes.map(getClassTitle).includes(name)) {
      throw new ApiError("duplicate_name", t("classes.duplicate", { name }));
    }
    nameInput.value = "";
    await updateSettings(({ classes }) => ({ classes: mergeNames(classes, [name]) }));
  };
  const content = h(
    ".columns",
    h(
      "section.stack",
      h("div", h("h3", t("classes.list")), h("p.muted", t("classes.list_hint"))),
      classList,
      h(
        "form.row",
        { onsubmit: addClass },
        nameInput,
        h("button.button", createIcon("add"), t("common.add")),
      ),
    ),
    h(
      "section.stack",
      h("div", h("h3", t("classes.cycle")), h("p.muted", t("classes.cycle_hint"))),
      cycleEditor,
    ),
  );
  const dialog = openDialog({ title: t("classes.title"), variant: "medium", content });
  const update = () => {
    render(classList, getSettings().classes.map(createClassRow));
    render(cycleEditor, createCycleEditor(getSettings()));
  };
  const presets = [
    createButton(t("classes.rod_preset"), applyRodPreset, { icon: "rod" }),
    createButton(t("classes.teacher_preset"), applyTeacherPreset, { icon: "classroom" }),
  ];
  dialog.footer.append(h(".row.grow", presets));
  addCloseButton(dialog);
  project.subscribe(update, dialog.signal);
  update();
}
