// The drawn tree. Only what is in view becomes elements, so its size hardly matters.

import { Camera, READABLE } from "./camera.js";
import { cardSizes, drawCard, looksOf } from "./cards.js";
import { byId, oncePerFrame } from "./dom.js";
import { watchGestures } from "./gestures.js";
import { COLUMN_GAP, layOut } from "./layout.js";
import { walk } from "./tree.js";
import { fateOf } from "./words.js";

const TRUNK = 24; // From a parent to the line that joins its children.
const BEND = 10;

export class Drawing {
  camera = new Camera();
  boxes = new Map();
  repaint = oncePerFrame(() => this.#paint());
  #explorer;
  #surface = byId("drawing");
  #cards = new Map();
  #framed = null; // What the camera last followed. Until that changes, it stays where a selection took it.

  constructor(explorer) {
    this.#explorer = explorer;
    watchGestures(this.#surface, this.camera, { moved: this.repaint, tapped: (...tap) => this.#tap(...tap) });
    new ResizeObserver(explorer.changed).observe(this.#surface);
  }

  /** Lays the tree out anew. The node `held` stays where it is on the screen, and `wanted` comes into view. */
  draw({ held, wanted }) {
    const { camera } = this;
    const { tree, folded, chosen, active, selected, timeline } = this.#explorer;
    const before = this.boxes.get(held?.id) ?? this.#nearest(camera.x, camera.y);
    const nodes = walk(tree.root, (node) => !folded.has(node.id));
    const { boxes, bounds } = layOut(nodes, chosen, cardSizes(this.#explorer));
    this.boxes = boxes;
    Object.assign(camera, { bounds, width: this.#surface.clientWidth, height: this.#surface.clientHeight });

    const after = boxes.get(before?.node.id);
    const sight =
      camera.follows && [timeline.frame, timeline.length, boxes.size, camera.width, camera.height].join();
    if (sight && sight !== this.#framed && !(wanted && this.#framed)) {
      camera.frame(boxes.get([...active][0]) ?? boxes.get(selected.id) ?? boxes.get(tree.root.id));
    } else if (after) {
      camera.x += after.x - before.x;
      camera.y += after.y - before.y;
    }
    this.#framed = sight;
    if (boxes.has(wanted?.id)) camera.show(boxes.get(wanted.id));
    this.#paint();
  }

  #tap(target, screenX, screenY) {
    const explorer = this.#explorer;
    const node = explorer.tree.nodes.get(target.closest?.(".card")?.dataset.node);
    if (node && target.matches(".fold")) explorer.toggle(node);
    else if (node) explorer.open(node);
    else if (this.camera.zoom < READABLE)
      explorer.select(this.#nearest(...this.camera.pointAt(screenX, screenY)).node);
  }

  #nearest(x, y) {
    const { zoom, zoomX } = this.camera;
    let [nearest, least] = [null, Infinity];
    for (const box of this.boxes.values()) {
      const distance = ((box.x + box.width / 2 - x) * zoomX) ** 2 + ((box.y - y) * zoom) ** 2;
      if (distance < least) [nearest, least] = [box, distance];
    }
    return nearest;
  }

  #paint() {
    const { view, zoom, zoomX } = this.camera;
    const { selected, chosen } = this.#explorer;
    const isFar = zoom < READABLE;
    const strokes = new Map();
    const stroke = (style, path) => strokes.set(style, (strokes.get(style) ?? "") + path);
    const inView = [];

    for (const box of this.boxes.values()) {
      const { node, parent } = box;
      const isAcross = box.x - COLUMN_GAP < view.right && box.x + box.width + COLUMN_GAP > view.left;
      const isSeen = isAcross && box.y + box.height > view.top && box.y - box.height < view.bottom;
      if (isAcross && box.children.length) stroke("edge", trunkOf(box));
      if (isSeen && parent) stroke(`edge ${isFar ? "" : fateOf(node)}`, branchTo(box));
      if (isAcross && parent && chosen.has(node))
        stroke("edge chosen", `M${parent.x + parent.width} ${box.y}H${box.x}`);
      if (isSeen && isFar) stroke(`bar ${this.#barStyle(node)}`, barOf(box, zoom));
      if ((isSeen && !isFar) || (node === selected && !isFar)) inView.push(box);
    }

    const transform = `scale(${zoomX}, ${zoom}) translate(${-view.left}px, ${-view.top}px)`;
    byId("strokes").style.transform = byId("cards").style.transform = transform;
    this.#surface.toggleAttribute("data-far", isFar);
    this.#drawStrokes(strokes);
    this.#drawCards(inView);
    this.#surface.setAttribute("aria-activedescendant", this.#cards.get(selected?.id)?.element.id ?? "");
  }

  #barStyle(node) {
    const { found, selected, chosen, categories } = this.#explorer;
    if (found.has(node)) return "found";
    if (node === selected || chosen.has(node)) return "chosen";
    return categories.get(node.id)?.category ?? fateOf(node);
  }

  #drawStrokes(strokes) {
    const group = byId("strokes");
    const layer = (style) => 2 * style.startsWith("bar") + /chosen|found/.test(style);
    const paths = [...strokes]
      .sort(([a], [b]) => layer(a) - layer(b))
      .map(([style, outline]) => {
        const path = document.createElementNS(group.namespaceURI, "path");
        path.setAttribute("class", style);
        path.setAttribute("d", outline);
        return path;
      });
    group.replaceChildren(...paths);
  }

  #drawCards(boxes) {
    const [explorer, old, layer] = [this.#explorer, this.#cards, byId("cards")];
    this.#cards = new Map();
    for (const box of boxes) {
      const { node } = box;
      const grown = explorer.folded.has(node.id) && explorer.tree.nodes.size;
      const key = [node.version, box.width, box.height, grown, Object.values(looksOf(node, explorer))].join();
      const card =
        old.get(node.id)?.key === key ? old.get(node.id) : { key, element: drawCard(box, explorer) };
      card.element.style.translate = `${box.x}px ${box.y - box.height / 2}px`;
      if (!card.element.isConnected) layer.append(card.element);
      this.#cards.set(node.id, card);
    }
    for (const [id, card] of old) if (this.#cards.get(id) !== card) card.element.remove();
  }
}

const bendOf = (box) => Math.sign(box.y - box.parent.y) * Math.min(BEND, Math.abs(box.y - box.parent.y));

function trunkOf({ x, y, width, children }) {
  const [first, last] = [children[0], children.at(-1)];
  return `M${x + width} ${y}h${TRUNK}M${x + width + TRUNK} ${first.y - bendOf(first)}V${last.y - bendOf(last)}`;
}

function branchTo(box) {
  const [trunk, bend] = [box.x - COLUMN_GAP + TRUNK, bendOf(box)];
  return `M${trunk} ${box.y - bend}q0 ${bend} ${Math.abs(bend)} ${bend}H${box.x}`;
}

function barOf({ x, y, width, height }, zoom) {
  const seen = Math.max(height, 1.5 / zoom);
  return `M${x} ${y - seen / 2}h${width}v${seen}h${-width}z`;
}
