// Recordings, and the holes and lessons that group them.

import { createJobPanel, watchJobStates } from "../../components/jobs.js";
import { createTabs } from "../../components/widgets.js";
import { h, render } from "../../core/dom.js";
import { t } from "../../core/i18n.js";
import { project } from "../../core/project.js";
import { replacePath } from "../../core/router.js";
import { addRecordings, createFilesTab } from "./files.js";
import { createHolesTab } from "./holes.js";
import { createLessonsTab } from "./lessons.js";

const TABS = {
  files: { createView: createFilesTab },
  holes: { createView: createHolesTab, jobKind: "count" },
  lessons: { createView: createLessonsTab, jobKind: "assess" },
};

export async function mountRecordings(context) {
  const names = ["recordings", "holes", "lessons"];
  const [recordings, holes, lessons] = await Promise.all(
    names.map((name) => context.load(`/api/${name}`)),
  );
  const currentTab = Object.hasOwn(TABS, context.argument) ? context.argument : "files";
  const { createView, jobKind } = TABS[currentTab];
  const jobPanel = jobKind && createJobPanel({ kind: jobKind }, context.signal);
  const update = () => {
    const counts = {
      files: recordings.data.recordings.length,
      holes: holes.data.holes.length,
      lessons: lessons.data.lessons.length,
    };
    const tabs = Object.keys(TABS).map((id) => ({
      id,
      title: t(`recordings.tab.${id}`),
      count: counts[id],
    }));
    const { actions, body } = createView(state);
    const header = h(
      ".page-header",
      createTabs("recordings", tabs, currentTab),
      h(".row", actions),
    );
    render(context.root, h(".page", header, jobPanel, body));
  };
  const state = {
    recordings,
    holes,
    lessons,
    selectedIds: new Set(),
    update,
    refresh: () => context.refresh(),
  };
  watchJobStates(update, context.signal);
  context.watch([project, recordings, holes, lessons], update);
  if (context.query.has("add")) {
    replacePath("recordings");
    addRecordings(state);
  }
}
