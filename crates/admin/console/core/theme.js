// Light or dark: as the system has it, unless the user has chosen.

const KEY = "trunkline-theme";
const root = document.documentElement;

export const currentTheme = () => root.dataset.theme ?? "system";

/** @param {string} theme */
export function setTheme(theme) {
  root.dataset.theme = theme;
  try {
    localStorage.setItem(KEY, theme);
  } catch {
    // Storage is turned off, so the choice lasts until the page is left.
  }
}

try {
  root.dataset.theme = localStorage.getItem(KEY) ?? "system";
} catch {
  root.dataset.theme = "system";
}
