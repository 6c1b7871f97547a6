import { installNotifications } from "./components/notifications.js";
import { Shell } from "./components/shell.js";
import { detectLanguage, loadLanguage } from "./core/i18n.js";
import { getSettings, project, updateSettings } from "./core/project.js";
import { reloadScreen, startRouter } from "./core/router.js";
import { pollStatus, refreshStatus } from "./core/status.js";
import { mountCheck } from "./screens/check/screen.js";
import { mountLabel } from "./screens/label/screen.js";
import { mountOverview } from "./screens/overview.js";
import { mountRecordings } from "./screens/recordings/screen.js";
import { mountResults } from "./screens/results.js";
import { mountReview } from "./screens/review/screen.js";
import { mountTrain } from "./screens/train.js";

const SCREENS = {
  overview: mountOverview,
  recordings: mountRecordings,
  label: mountLabel,
  train: mountTrain,
  review: mountReview,
  check: mountCheck,
  results: mountResults,
};

async function switchLanguage(language) {
  await loadLanguage(language);
  try {
    // First, because the screen may embed a report, which is written in the project's language.
    if (project.data) await updateSettings({ language });
  } finally {
    reloadScreen();
  }
}

// The router requests the project again if this fails, and shows the error.
await Promise.allSettled([project.load(), refreshStatus()]);
const language = project.data?.settings.language ?? detectLanguage();
await loadLanguage(language);
installNotifications();
const shell = new Shell(switchLanguage);
startRouter(SCREENS, (name, context) => shell.showScreen(name, context));
pollStatus();
if (project.data && !getSettings().language) {
  // A conflict means that another new tab has just stored its language.
  await updateSettings({ language }).catch((error) => {
    if (error.code !== "conflict") throw error;
  });
}
