// The labelling screen's forms: class descriptions, and which time to label as idle.

import { createField, openForm } from "../../components/form.js";
import { createClassName } from "../../components/widgets.js";
import { h } from "../../core/dom.js";
import { formatTimeRange } from "../../core/format.js";
import { t } from "../../core/i18n.js";
import { getSettings, updateSettings } from "../../core/project.js";
import { startJob } from "../../core/status.js";

export function openPromptForm(recordingId) {
  const { classes, prompts } = getSettings();
  const createPromptField = (name, index) => {
    const lines = Object.hasOwn(prompts, name) ? prompts[name] : [];
    const attributes = {
      name: `class-${index}`,
      rows: Math.max(2, lines.length),
      value: lines.join("\n"),
    };
    return createField(createClassName(name), h("textarea", attributes));
  };
  openForm({
    title: t("drafts.from_prompts"),
    submitLabel: t("drafts.create"),
    content: [h("p.muted", t("drafts.prompt_hint")), classes.map(createPromptField)],
    onSubmit: async (values) => {
      const entries = classes.map((name, index) => [
        name,
        values[`class-${index}`]?.split(/\s*\n\s*/),
      ]);
      await updateSettings({ prompts: Object.fromEntries(entries.filter(([, lines]) => lines)) });
      await startJob({ kind: "propose", recording_id: recordingId, source: "prompts" });
    },
  });
}

export function openIdleForm(editor) {
  const { segments } = editor.store;
  const ranges = {
    selection: editor.mode === "range" && editor.selection,
    labelled: segments.length > 0 && { start: segments[0].start, end: segments.at(-1).end },
    whole: { start: 0, end: editor.player.duration },
  };
  const options = Object.keys(ranges)
    .filter((name) => ranges[name])
    .map((name, index) =>
      h(
        "label.row",
        h("input", { type: "radio", name: "range", value: name, checked: index === 0 }),
        t(`idle.range.${name}`),
        h("span.muted", formatTimeRange(ranges[name])),
      ),
    );
  openForm({
    title: t("idle.title"),
    submitLabel: t("idle.submit"),
    content: [h("p", t("idle.hint")), options],
    onSubmit: ({ range }) => editor.fillIdle(ranges[range]),
  });
}
