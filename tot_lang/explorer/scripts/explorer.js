// The explorer: what is selected, folded and found, and the parts that draw it. It is fed only by `add`.

import { drawBanner } from "./banner.js";
import { wireControls } from "./controls.js";
import { byId, fill, make, oncePerFrame } from "./dom.js";
import { Drawing } from "./drawing.js";
import { Finder } from "./finder.js";
import { drawPanel } from "./panel.js";
import { Replay } from "./replay.js";
import { Timeline } from "./timeline.js";
import { lineTo, walk } from "./tree.js";
import { CATEGORIES, spaced } from "./words.js";

const MOST_NODES_UNFOLDED = 80;

export class Explorer {
  timeline = new Timeline();
  categories = new Map();
  folded = new Set(); // Of ids, which outlast the nodes that a replay folds anew.
  chosen = new Set();
  found = new Set();
  active = new Set(); // The ids that the current phase works on.
  selected = null;
  /** Further parts, each called with the explorer whenever it is drawn. */
  extras = [];
  changed = oncePerFrame(() => this.#draw());
  #picked = null; // The ids down to the node that the reader chose.
  #focus = {};

  constructor() {
    byId("explorer").hidden = false;
    this.drawing = new Drawing(this);
    this.finder = new Finder(this);
    this.replay = new Replay(this);
    wireControls(this);
  }

  get tree() {
    return this.timeline.tree;
  }

  add(event) {
    this.timeline.add(event);
    this.changed();
  }

  colour(categories) {
    this.categories = new Map(Object.entries(categories));
    const used = new Set(Object.values(categories).map((one) => one.category));
    const key = ([name, meaning]) =>
      used.has(name) && make("span.key", { "data-category": name, title: meaning }, spaced(name));
    fill(byId("categories"), Object.entries(CATEGORIES).map(key));
    this.changed();
  }

  select(node) {
    if (!node) return;
    this.#reveal(node);
    this.pin(node);
    this.#focus = { held: node, wanted: node };
    this.changed();
  }

  /** On a narrow screen the panel is below the drawing, and must come into sight. */
  open(node) {
    this.select(node);
    requestAnimationFrame(() => byId("node-head").scrollIntoView({ block: "nearest", behavior: "smooth" }));
  }

  /** Resolves once that many events are in. */
  async caughtUp(count) {
    while (this.timeline.length < count) await new Promise(requestAnimationFrame);
  }

  /** Keeps a node selected. Until then, the panel follows the answer. */
  pin(node = this.selected) {
    if (node !== this.selected) byId("panel").scrollTop = 0;
    this.selected = node;
    this.#picked = lineTo(node).map((one) => one.id);
  }

  toggle(node) {
    if (!node.children.length) return;
    if (!this.folded.delete(node.id)) this.folded.add(node.id);
    this.drawing.camera.follows = false;
    this.#focus = { held: node };
    this.changed();
  }

  seek(frame) {
    this.timeline.seek(frame);
    for (const id of this.tree.phase?.nodes ?? []) this.#reveal(this.tree.nodes.get(id));
    this.changed();
  }

  unfoldAll() {
    this.folded.clear();
    this.changed();
  }

  foldToPath() {
    const path = new Set(lineTo(this.tree.chosen ?? this.tree.root));
    this.folded = new Set(
      walk(this.tree.root)
        .filter((node) => node.children.length && !path.has(node))
        .map((node) => node.id),
    );
    this.drawing.camera.follows = true;
    this.changed();
  }

  /** For when the events so far are all in. */
  foldIfLarge() {
    if (this.tree.nodes.size > MOST_NODES_UNFOLDED) this.foldToPath();
  }

  #reveal(node) {
    for (const above of lineTo(node?.parent)) this.folded.delete(above.id);
  }

  #draw() {
    const { tree } = this;
    if (!tree.started) return;
    drawBanner(this);
    if (!tree.root) return;
    this.chosen = new Set(lineTo(tree.chosen));
    this.active = new Set(tree.phase?.nodes);
    this.found = new Set(this.finder.matches());
    // In the past, the picked node may not exist yet; its nearest ancestor stands in.
    this.selected =
      tree.nodes.get(this.#picked?.findLast((id) => tree.nodes.has(id))) ?? tree.chosen ?? tree.root;
    for (const draw of this.extras) draw(this);
    drawPanel(this);
    this.finder.draw();
    this.replay.draw();
    this.drawing.draw(this.#focus);
    this.#focus = {};
  }
}
