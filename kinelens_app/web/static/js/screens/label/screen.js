// Labelling one recording.

import { createJobPanel, watchJobStates } from "../../components/jobs.js";
import { showToast } from "../../components/notifications.js";
import { createShortcutBar } from "../../components/shortcut_help.js";
import {
  createButton,
  createEmptyState,
  createIconButton,
  createLink,
  createSelect,
} from "../../components/widgets.js";
import { requestJson } from "../../core/api.js";
import { h, render } from "../../core/dom.js";
import { formatDuration, formatTimeRange } from "../../core/format.js";
import { getClassTitle, t } from "../../core/i18n.js";
import { getClassColor, project } from "../../core/project.js";
import { navigate, reloadScreen, replacePath } from "../../core/router.js";
import { Player } from "../../media/player.js";
import { Timeline } from "../../media/timeline.js";
import { createTransport, getPlayerShortcuts } from "../../media/transport.js";
import { openClassEditor } from "./classes.js";
import { LabelEditor } from "./editor.js";
import { LabelStore } from "./label_store.js";
import { createDraftSection, createModeHint, createPalette, getPalette } from "./panel.js";

// Where the user left each recording, so that a visit to another screen loses no position.
const lastTimes = new Map();
let lastRecordingId = null;
let pendingSuggestion = null;

function getShortcuts(editor, timeline) {
  const { player, store } = editor;
  const [playShortcut, ...playerShortcuts] = getPlayerShortcuts(player, timeline);
  const palette = getPalette();
  return [
    { ...playShortcut, run: () => editor.togglePlayback() },
    {
      keys: palette.map(({ key }) => key),
      shownKeys: ["1–9"],
      title: t("shortcut.class"),
      isPrimary: true,
      run: (index) => player.playback && editor.applyClass(palette[index].label),
    },
    { keys: ["Enter"], title: t("shortcut.confirm"), run: () => editor.confirm() },
    ...playerShortcuts,
    {
      keys: ["ArrowUp", "ArrowDown"],
      title: t("shortcut.adjacent_segment"),
      isPrimary: true,
      run: (index) => editor.selectAdjacent(index ? 1 : -1),
    },
    { keys: ["P"], title: t("shortcut.replay"), run: () => editor.playSelection() },
    {
      keys: ["BracketLeft", "BracketRight"],
      title: t("shortcut.move_edge"),
      run: (index) => editor.moveEdgeToPlayhead(index ? "end" : "start"),
    },
    {
      keys: ["Delete", "Backspace"],
      shownKeys: ["Delete"],
      title: t("shortcut.delete"),
      run: () => editor.deleteSelection(),
    },
    { keys: ["Escape"], title: t("shortcut.cancel"), run: () => editor.cancel() },
    {
      keys: ["Ctrl+Z"],
      title: t("common.undo"),
      isPrimary: true,
      run: () => (editor.openSegment ? editor.cancel() : store.undo()),
    },
    {
      keys: ["Ctrl+Y", "Ctrl+Shift+Z"],
      shownKeys: ["Ctrl+Y"],
      title: t("common.redo"),
      run: () => store.redo(),
    },
  ];
}

function showSuggestion(suggestion, { player }, timeline) {
  timeline.setHighlight(suggestion);
  player.seek(suggestion.start);
  timeline.showRange(suggestion);
  showToast(
    t(`label.suggestion.${suggestion.reason}`, { range: formatTimeRange(suggestion) }),
    "info",
  );
}

async function goToSuggestion(editor, timeline) {
  await editor.closeSegment();
  const { suggestion } = await requestJson("GET", "/api/suggestion");
  if (!suggestion) return showToast(t("label.no_suggestion"));
  if (suggestion.recording_id === editor.player.recordingId)
    return showSuggestion(suggestion, editor, timeline);
  pendingSuggestion = suggestion;
  navigate(`label/${suggestion.recording_id}`);
}

function createTimeline(editor, signal) {
  const { player, store } = editor;
  const timeline = new Timeline({
    player,
    signal,
    lanes: [
      {
        id: "segments",
        title: t("label.lane"),
        height: 36,
        isResizable: true,
        placeholder: t("label.lane_hint"),
      },
      {
        id: "drafts",
        title: t("drafts.title"),
        height: 26,
        isDraft: true,
        placeholder: t("drafts.lane_hint"),
      },
    ],
    onSelect: (selection) => editor.select(selection),
    onResize: (pairs) => editor.resizeSegments(pairs),
  });
  const toItem = ({ label, start, end, confidence }) => ({
    label,
    start,
    end,
    confidence,
    color: getClassColor(label),
    title: getClassTitle(label),
  });
  const updateItems = () => {
    for (const { id } of timeline.lanes) timeline.setItems(id, store[id].map(toItem));
  };
  store.subscribe(updateItems, signal);
  project.subscribe(updateItems, signal);
  updateItems();
  editor.subscribe(() => {
    timeline.setSelection(editor.selection);
    timeline.setOpenRange(
      editor.openSegment?.start ?? null,
      getClassColor(editor.openSegment?.label),
    );
  }, signal);
  return timeline;
}

function mountToolbar(context, recordings, recordingId, editor, timeline) {
  const picker = h(".row");
  context.watch([recordings], () => {
    const options = recordings.data.recordings.map(({ id, name, labelled_seconds: seconds }) => [
      id,
      seconds ? t("label.recording_option", { name, duration: formatDuration(seconds) }) : name,
    ]);
    // Rendering would close the list while the user chooses from it.
    if (picker.matches(":focus-within")) return;
    render(
      picker,
      createSelect(t("recordings.name"), options, recordingId, (id) => navigate(`label/${id}`)),
    );
  });
  render(
    context.toolbar,
    picker,
    createButton(t("label.suggest"), () => goToSuggestion(editor, timeline), { icon: "target" }),
    h(".grow"),
    createLink(t("label.go_to_train"), "#/train", { variant: "quiet", icon: "forward" }),
  );
}

export async function mountLabel(context) {
  const { signal } = context;
  const recordings = await context.load("/api/recordings");
  const findRecording = (recordingId) =>
    recordings.data.recordings.find(({ id }) => id === recordingId);
  const recording =
    findRecording(context.argument) ??
    findRecording(lastRecordingId) ??
    recordings.data.recordings[0];
  if (context.query.has("classes")) openClassEditor();
  if (!recording) {
    const actions = createLink(t("recordings.add"), "#/recordings?add", {
      variant: "primary",
      icon: "add",
    });
    const texts = { title: t("label.empty_title"), message: t("label.empty_message") };
    recordings.subscribe(reloadScreen, signal);
    return render(context.root, createEmptyState({ icon: "label", ...texts, actions }));
  }
  lastRecordingId = recording.id;
  replacePath(`label/${recording.id}`);

  const store = new LabelStore(await context.load(`/api/recordings/${recording.id}/labels`));
  // Registered before the player's own listener, which discards its position.
  signal.addEventListener("abort", () => {
    lastTimes.set(recording.id, player.time);
    editor.closeSegment();
  });
  const player = new Player(signal);
  const editor = new LabelEditor(store, player, signal);
  const timeline = createTimeline(editor, signal);
  const jobPanel = createJobPanel({ kind: "propose", recording_id: recording.id }, signal);
  const [sidePanel, modeHint] = [h("aside.side-panel"), h(".row.grow.mode-hint")];
  const undoButton = createIconButton("undo", t("common.undo"), () => store.undo());
  const redoButton = createIconButton("redo", t("common.redo"), () => store.redo());
  const update = () => {
    render(
      sidePanel,
      createPalette(editor),
      createDraftSection(editor, timeline, recording.id, jobPanel),
    );
    render(modeHint, createModeHint(editor));
    [undoButton.disabled, redoButton.disabled] = [!store.canUndo, !store.canRedo];
  };
  watchJobStates(update, signal);
  context.watch([editor, project], update);
  addEventListener("beforeunload", (event) => editor.openSegment && event.preventDefault(), {
    signal,
  });
  mountToolbar(context, recordings, recording.id, editor, timeline);
  context.root.classList.add("workspace");
  render(
    context.root,
    h(".stage", player.element, sidePanel),
    h(
      ".dock",
      createTransport(player, timeline, modeHint, undoButton, redoButton),
      timeline.element,
    ),
    createShortcutBar(() => getShortcuts(editor, timeline), signal),
  );

  const suggestion = pendingSuggestion;
  pendingSuggestion = null;
  if (!(await player.load(recording.id, lastTimes.get(recording.id)))) return;
  update();
  if (suggestion) showSuggestion(suggestion, editor, timeline);
}
