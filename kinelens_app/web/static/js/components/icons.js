// Stroked paths on a 24×24 grid.

const CIRCLE = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
const PATHS = {
  activity: "M3 12h4l3-7 4 14 3-7h4",
  add: "M12 5v14M5 12h14",
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.2",
  back: "M19 12H5M11 6l-6 6 6 6",
  check: "M5 12.5l4.5 4.5L19 7.5",
  classroom:
    "M6 8a3 3 0 1 0 6 0a3 3 0 1 0-6 0M3 20c0-4 2.5-6 6-6s6 2 6 6M16 5.2a3 3 0 0 1 0 5.6M18 14.5c2 .9 3 2.7 3 5.5",
  close: "M6 6l12 12M18 6 6 18",
  delete: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  directory: "M3 6h6l2 2.5h10V19H3z",
  down: "M12 5v14M6 13l6 6 6-6",
  download: "M12 4v11M7 10.5l5 5 5-5M4 20h16",
  draft: "M10 4l1.8 5.2L17 11l-5.2 1.8L10 18l-1.8-5.2L3 11l5.2-1.8zM18.5 15v5M16 17.5h5",
  edit: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  fit: "M4 6v12M20 6v12M7.5 12h9M10 9.5 7.5 12l2.5 2.5M14 9.5l2.5 2.5-2.5 2.5",
  forward: "M5 12h14M13 6l6 6-6 6",
  info: `${CIRCLE}M12 11v5.5M12 7.7v.2`,
  keyboard: "M3 6h18v12H3zM7 10h.1M11 10h.1M15 10h2M7 14h10",
  label: "M3 6h8v5H3zM9 14h12v5H9zM14 6h7v5h-7z",
  overview: "M4 11l8-7 8 7v9h-5.5v-6h-5v6H4z",
  pause: "M8 5v14M16 5v14",
  play: "M7 4.5v15l12-7.5z",
  recordings: "M3 6h12.5v12H3zM15.5 10.5 21 7.5v9l-5.5-3",
  redo: "M15 5l5 4.5-5 4.5M20 9.5H9a5 5 0 0 0 0 10h4",
  region: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5M9 9h6v6H9z",
  report: "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h6",
  results: "M4 4v16h16M9 16v-5M13.5 16V7M18 16v-7",
  review: "M3.5 7l2 2 3.5-4M3.5 16l2 2 3.5-4M13 7.5h8M13 16.5h8",
  rod: "M4 4h16M9.5 4v12l2.5 5 2.5-5V4M9.5 10l5-2M9.5 14.5l5-2",
  settings:
    "M4 7h9M17 7h3M4 17h3M11 17h9M13 7a2 2 0 1 0 4 0a2 2 0 1 0-4 0M7 17a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
  subtract: "M5 12h14",
  success: `${CIRCLE}M8 12.3l2.8 2.8L16 9.5`,
  target: `${CIRCLE}M8.5 12a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0`,
  train: "M7 7h10v10H7zM10 3v4M14 3v4M10 17v4M14 17v4M3 10h4M3 14h4M17 10h4M17 14h4",
  undo: "M9 5 4 9.5 9 14M4 9.5h11a5 5 0 0 1 0 10h-4",
  up: "M12 19V5M6 11l6-6 6 6",
};

export function createSvgElement(tagName, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function createIcon(name) {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return createSvgElement("svg", attributes, createSvgElement("path", { d: PATHS[name] }));
}
