// The search box.

import { byId } from "./dom.js";
import { walk } from "./tree.js";
import { spaced, textOf, worded } from "./words.js";

export class Finder {
  #explorer;
  #box = byId("find");

  constructor(explorer) {
    this.#explorer = explorer;
    this.#box.oninput = () => {
      const [first] = this.matches();
      if (first) explorer.select(first);
      explorer.changed();
    };
    this.#box.onkeydown = (event) => {
      if (event.key === "Enter") this.#step(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") byId("drawing").focus();
    };
    byId("find-next").onclick = () => this.#step(1);
  }

  /** In the order of the drawing, folded or not. */
  matches() {
    const { tree, categories } = this.#explorer;
    const wanted = this.#box.value.trim().toLowerCase();
    if (!wanted) return [];
    const has = (value) => value != null && worded(value).toLowerCase().includes(wanted);
    return walk(tree.root).filter(
      (node) =>
        node.id.toLowerCase() === wanted ||
        [textOf(node, tree), node.reason, node.action, ...Object.values(node.state ?? {})].some(has) ||
        spaced(categories.get(node.id)?.category ?? "") === spaced(wanted),
    );
  }

  draw() {
    const { found, selected } = this.#explorer;
    const place = [...found].indexOf(selected) + 1;
    const count = place ? `${place} of ${found.size}` : `${found.size || "none"} found`;
    byId("find-count").textContent = this.#box.value.trim() && count;
    byId("find-next").hidden = found.size === 0;
  }

  #step(by) {
    const matches = this.matches();
    const at = matches.indexOf(this.#explorer.selected);
    if (matches.length) this.#explorer.select(matches.at(at < 0 ? 0 : (at + by) % matches.length));
  }
}
