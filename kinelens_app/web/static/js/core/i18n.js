// Messages come from locales/LANGUAGE.json. "singular|plural" is chosen by the parameter `count`.

export const LANGUAGE_NAMES = { zh: "中文", en: "English" };

let language = "en";
let catalogue = {};

export function getLanguage() {
  return language;
}

export function detectLanguage() {
  return navigator.language.startsWith("zh") ? "zh" : "en";
}

export async function loadLanguage(code) {
  catalogue = await (await fetch(`/static/locales/${code}.json`)).json();
  language = code;
  document.documentElement.lang = code === "zh" ? "zh-CN" : "en";
}

export function t(key, parameters = {}) {
  const forms = (catalogue[key] ?? key).split("|");
  const template = parameters.count === 1 ? forms[0] : forms.at(-1);
  return template.replace(/\{(\w+)\}/g, (_, name) => parameters[name]);
}

/** Select the current language from the server's `{en, zh}`. */
export function localize(text) {
  return text?.[language] ?? "";
}

/** Built-in class names are translated. A user's own names are shown as they are. */
export function getClassTitle(name) {
  return catalogue[`class.${name}`] ?? name;
}
