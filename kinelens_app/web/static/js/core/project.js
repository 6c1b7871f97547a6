// The project's settings, which every screen shares.

import { Resource } from "./resource.js";

export const IDLE_CLASS = "idle";
const IDLE_COLOR = "#cfd5dc";
// Light enough for dark text. Neighbours differ in lightness as well as in hue.
const CLASS_COLORS = [
  "#6cb2f5",
  "#ffb347",
  "#5fcfae",
  "#f08fb4",
  "#f2df66",
  "#ae9cf2",
  "#a9d46b",
  "#f58f78",
  "#7fdbe8",
  "#cfa981",
  "#dba6ec",
  "#9db4cc",
];

export const project = new Resource("/api/project");

export function getSettings() {
  return project.data.settings;
}

/** `changes` is a subset of the settings, or a function from the latest settings to one. */
export function updateSettings(changes) {
  return project.edit("PATCH", "/api/project", () => ({
    settings: typeof changes === "function" ? changes(getSettings()) : changes,
  }));
}

export function getClassColor(name) {
  return CLASS_COLORS[getSettings().classes.indexOf(name) % CLASS_COLORS.length] ?? IDLE_COLOR;
}
