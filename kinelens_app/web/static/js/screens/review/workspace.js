// The player, timeline and shortcuts for reviewing one counted hole.

import { createShortcutBar } from "../../components/shortcut_help.js";
import { createIconButton, createSelect } from "../../components/widgets.js";
import { h, render } from "../../core/dom.js";
import { getClassTitle, t } from "../../core/i18n.js";
import { getClassColor } from "../../core/project.js";
import { getChoiceKey } from "../../core/shortcuts.js";
import { Player } from "../../media/player.js";
import { Timeline } from "../../media/timeline.js";
import { createTransport, getPlayerShortcuts } from "../../media/transport.js";
import { ReviewSession } from "./session.js";
import {
  createMissedRodControls,
  createRodDetails,
  createRodList,
  createVerdictBar,
  getSelectedSteps,
} from "./views.js";

const STATUS_COLORS = { confirmed: "#93d9b4", doubtful: "#ffcf66", rejected: "#f3b1ab" };

function getShortcuts(session, timeline) {
  const steps = getSelectedSteps(session);
  return [
    {
      keys: ["A"],
      title: t("review.accept"),
      isPrimary: true,
      run: () => session.decide("accept"),
    },
    {
      keys: ["X"],
      title: t("review.reject"),
      isPrimary: true,
      run: () => session.decide("reject"),
    },
    {
      keys: ["ArrowUp", "ArrowDown"],
      title: t("shortcut.adjacent_rod"),
      isPrimary: true,
      run: (index) => session.selectAdjacent(index ? 1 : -1),
    },
    {
      keys: ["P"],
      title: t("shortcut.replay_rod"),
      isPrimary: true,
      run: () => session.selectRod(session.selectedRod),
    },
    {
      keys: steps.map((_, index) => getChoiceKey(index)),
      shownKeys: ["1–9"],
      title: t("review.play_step"),
      run: (index) => steps[index].start && session.play(steps[index]),
    },
    { keys: ["M"], title: t("shortcut.missed_rod"), run: () => session.markMissedRod() },
    { keys: ["Escape"], run: () => session.cancelMarking() },
    { keys: ["Ctrl+Z"], title: t("common.undo"), run: () => session.undo() },
    ...getPlayerShortcuts(session.player, timeline),
  ];
}

/** The part of a rod or a step in the player's recording, as a list of at most one range. */
function clipToRecording({ start, end }, { recordingId, duration }) {
  const [startsHere, endsHere] = [start, end].map(
    (position) => position.recording_id === recordingId,
  );
  return startsHere || endsHere
    ? [{ start: startsHere ? start.time : 0, end: endsHere ? end.time : duration }]
    : [];
}

function updateTimeline(timeline, session) {
  const { player, selectedRod, markedStart } = session;
  const { rods } = session.resource.data;
  const toItems = (span, fields) =>
    clipToRecording(span, player).map((range) => ({ ...range, ...fields }));
  const rodItems = rods.flatMap((rod) =>
    toItems(rod, { rod, color: STATUS_COLORS[rod.status], title: t("rod.number", rod) }),
  );
  const stepItems = rods.flatMap((rod) =>
    rod.steps.flatMap((step) =>
      toItems(step, {
        rod,
        step,
        color: getClassColor(step.label),
        title: getClassTitle(step.label),
      }),
    ),
  );
  timeline.setItems("rods", rodItems);
  timeline.setItems(
    "steps",
    stepItems.sort((a, b) => a.start - b.start),
  );
  timeline.setSelection(
    session.draggedRange ?? (selectedRod && toItems(selectedRod, { laneId: "rods" })[0]),
  );
  const markedTime = markedStart?.recording_id === player.recordingId ? markedStart.time : 0;
  timeline.setOpenRange(markedStart ? markedTime : null, STATUS_COLORS.confirmed);
}

export function mountWorkspace(context, resource, recordings, container) {
  const { signal } = context;
  const player = new Player(signal);
  const session = new ReviewSession(resource, player, signal);
  const onSelect = (selection) => {
    if (!selection?.rod) return session.update({ draggedRange: selection });
    session.selectRod(selection.rod, { shouldPlay: false });
    if (selection.step) session.play(selection.step);
  };
  const lanes = [
    { id: "rods", title: t("review.lane_rods"), height: 26 },
    { id: "steps", title: t("review.lane_steps"), height: 20 },
  ];
  const timeline = new Timeline({ player, signal, lanes, onSelect, initialSpan: 300 });
  const [verdictSlot, controls] = [h(".slot"), h(".row.grow")];
  const [rodList, details] = [
    h("nav.rod-list", { "aria-label": t("review.lane_rods") }),
    h("aside.side-panel.rod-details"),
  ];
  const undoButton = createIconButton("undo", t("common.undo"), () => session.undo());
  const createFilePicker = () => {
    const options = session.recordingIds.map((id) => [
      id,
      recordings.find((item) => item.id === id)?.name,
    ]);
    return (
      options.length > 1 &&
      createSelect(t("recordings.name"), options, player.recordingId, (id) => {
        document.activeElement.blur();
        player.load(id);
      })
    );
  };
  const update = () => {
    render(verdictSlot, createVerdictBar(session));
    render(rodList, createRodList(session));
    render(details, createRodDetails(session));
    render(controls, createFilePicker(), createMissedRodControls(session));
    rodList.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
    undoButton.disabled = !session.canUndo;
    updateTimeline(timeline, session);
  };
  let shownPlayback = null;
  player.subscribe(() => {
    if (shownPlayback === player.playback) return;
    shownPlayback = player.playback;
    update();
  }, signal);
  render(
    container,
    verdictSlot,
    h(".stage.review-stage", rodList, player.element, details),
    h(".dock", createTransport(player, timeline, controls, undoButton), timeline.element),
    createShortcutBar(() => getShortcuts(session, timeline), signal),
  );
  context.watch([session], update);
  const firstRod = session.rods.find(({ status }) => status === "doubtful") ?? session.rods[0];
  session.selectRod(firstRod, { shouldPlay: false });
  player.load(firstRod?.start.recording_id ?? session.recordingIds[0], firstRod?.start.time);
}
