// Light or dark: as the system says, until the reader chooses.

import { byId } from "./dom.js";

const STORED_THEME = "tot-theme";

export function wireTheme() {
  const { dataset } = document.documentElement;
  const stored = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null; // A browser may deny storage to a page from a file.
    }
  };
  dataset.theme = stored((storage) => storage.getItem(STORED_THEME)) ?? "";
  byId("theme").onclick = () => {
    const isDark = dataset.theme
      ? dataset.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
    stored((storage) => storage.setItem(STORED_THEME, dataset.theme));
  };
}
