// A node's card in the drawing: its size, and its element.

import { make } from "./dom.js";
import { walk } from "./tree.js";
import { FATES, captionOf, counted, decimal, fateOf, textOf } from "./words.js";

// These agree with .card in drawing.css.
const CARD = {
  narrowest: 64,
  widest: 236,
  widestCaption: 164,
  paddingX: 26,
  paddingY: 14,
  line: 18,
  caption: 15,
  mostLines: 3,
};
const MOST_CHARACTERS = 240;
const CAPTION_SCALE = 11 / 13;
const RAGGED = 1.12; // Wrapped lines do not fill their width.

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;
const characterWidths = new Map();

// Shaping whole texts would be most of the time that a big tree takes to open.
function widthOf(text) {
  let width = 0;
  for (const character of text) {
    if (!characterWidths.has(character)) characterWidths.set(character, ruler.measureText(character).width);
    width += characterWidths.get(character);
  }
  return Math.ceil(width);
}

const clipped = (text) =>
  (text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text).trim();

export function cardSizes({ tree, categories }) {
  const text = (node) => clipped(textOf(node, tree));
  const caption = (node) => clipped(captionOf(node, categories.get(node.id)));
  return {
    width(node) {
      // A long reason is cut short, so that it does not widen its whole column.
      const small = Math.min(widthOf(caption(node)) * CAPTION_SCALE, CARD.widestCaption);
      return Math.ceil(
        Math.min(CARD.widest, Math.max(CARD.narrowest, Math.max(widthOf(text(node)), small) + CARD.paddingX)),
      );
    },
    height(node, width) {
      const needed = widthOf(text(node)) / (width - CARD.paddingX);
      const lines = needed <= 1 ? 1 : Math.min(CARD.mostLines, Math.ceil(needed * RAGGED));
      return CARD.paddingY + lines * CARD.line + (caption(node) ? CARD.caption : 0);
    },
  };
}

/** What a card's looks depend on, as attributes for the style sheet. */
export function looksOf(node, explorer) {
  return {
    "data-fate": fateOf(node),
    "data-status": node.answered?.status,
    "data-kind": node.kind,
    "data-category": explorer.categories.get(node.id)?.category,
    "data-chosen": explorer.chosen.has(node),
    "data-found": explorer.found.has(node),
    "data-active": explorer.active.has(node.id),
    "aria-selected": String(node === explorer.selected),
    "aria-expanded": node.children.length > 0 && String(!explorer.folded.has(node.id)),
  };
}

export function drawCard(box, explorer) {
  const { node, width, height } = box;
  const text = clipped(textOf(node, explorer.tree));
  const caption = clipped(captionOf(node, explorer.categories.get(node.id)));
  const fate = FATES[fateOf(node)];
  const score = node.score == null ? "" : decimal(node.score);
  const card = make(
    "div.card",
    {
      ...looksOf(node, explorer),
      id: `node-${encodeURIComponent(node.id.toWellFormed())}`,
      role: "treeitem",
      "data-node": node.id,
      "aria-level": node.depth + 1,
      "aria-label": [text, fate.name, score && `score ${score}`, caption].filter(Boolean).join(", "),
      title: [text, caption].filter(Boolean).join("\n"),
    },
    node.parent && (fate.mark || score) && make("span.verdict", {}, make("b", {}, fate.mark), score),
    make("div.text", {}, text),
    caption && make("div.caption", {}, caption),
    node.edits.length > 0 && make("span.steered", { title: "You steered here" }, "✎"),
    node.children.length > 0 && foldKnob(node, explorer.folded.has(node.id)),
  );
  const lines = (height - CARD.paddingY - (caption ? CARD.caption : 0)) / CARD.line;
  card.style.cssText = `width: ${width}px; height: ${height}px; --lines: ${lines}`;
  return card;
}

function foldKnob(node, isFolded) {
  if (!isFolded) return make("span.fold", { title: "Fold" }, "−");
  const hidden = walk(node).length - 1;
  return make("span.fold", { title: `Unfold ${counted(hidden, "node")}` }, `+${hidden}`);
}
