// The search box.

import { byId } from "./dom.js";
import { walk } from "./tree.js";
import { worded } from "./values.js";
import { FATES, answerOf, captionOf, fateOf, spaced, textOf } from "./words.js";

/** Case, underscores and the spaces round a sign make no difference. */
const plainly = (text) =>
  spaced(text.toLowerCase())
    .replace(/[×÷−]/g, (sign) => ({ "×": "*", "÷": "/", "−": "-" })[sign])
    .replace(/\s+/g, " ")
    .replace(/ ?([-+*/=^(),:]) ?/g, "$1")
    .trim();

/** What a node's card and panel say about it alone. */
function textsOf(node, tree, category) {
  const caption = captionOf(node, category);
  return [
    textOf(node, tree),
    caption === node.answered?.status ? null : caption,
    node.reason,
    node.action,
    node.thinking,
    node.answered && answerOf(node.answered),
    node.answered?.evidence,
    ...Object.values(node.state ?? {}),
    ...node.edits.flatMap((edit) => [edit.text, edit.reason]),
    ...[...node.judgements.values()].map((judgement) => judgement.reason),
  ];
}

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
    const wanted = plainly(this.#box.value);
    if (!wanted) return [];
    const has = (text) => text != null && plainly(worded(text)).includes(wanted);
    return walk(tree.root).filter((node) => {
      const category = categories.get(node.id);
      // Whole, so that "verified" does not find "unverified".
      const labels = [node.id, FATES[fateOf(node)].name, node.answered?.status, category?.category];
      return (
        labels.some((label) => label && plainly(label) === wanted) || textsOf(node, tree, category).some(has)
      );
    });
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
