// Where each card goes: a column for each depth, and subtrees packed as closely as their outlines allow.

export const COLUMN_GAP = 92;
const SIBLING_GAP = 8;
const COUSIN_GAP = 16;

/**
 * `nodes` has each node before its children. A box has its left edge at x and its middle at y.
 * A parent is level with its child on the chosen path, so that the path reads as one straight line.
 */
export function layOut(nodes, chosen, sizes) {
  const widths = [];
  for (const node of nodes) widths[node.depth] = Math.max(widths[node.depth] ?? 0, sizes.width(node));
  const lefts = [0];
  for (const width of widths) lefts.push(lefts.at(-1) + width + COLUMN_GAP);

  const boxes = new Map();
  for (const node of nodes) {
    const width = widths[node.depth];
    const parent = boxes.get(node.parent?.id);
    const box = {
      node,
      parent,
      children: [],
      x: lefts[node.depth],
      y: 0,
      width,
      height: sizes.height(node, width),
    };
    parent?.children.push(box);
    boxes.set(node.id, box);
  }

  const outlines = new Map();
  for (const box of [...boxes.values()].reverse()) outlines.set(box, pack(box, outlines, chosen));

  const bounds = { left: 0, right: lefts.at(-1) - COLUMN_GAP, top: 0, bottom: 0 };
  for (const box of boxes.values()) {
    box.y += box.parent?.y ?? 0;
    bounds.top = Math.min(bounds.top, box.y - box.height / 2);
    bounds.bottom = Math.max(bounds.bottom, box.y + box.height / 2);
  }
  return { boxes, bounds };
}

// An outline has a subtree's top and bottom in each column, deepest first, less a common `shift`.
// A parent takes over the longest of its children's, which keeps deep trees linear.
function pack(box, outlines, chosen) {
  let outline = null;
  for (const child of box.children) {
    const next = outlines.get(child);
    if (outline) {
      child.y = clearance(outline, next);
      next.shift += child.y;
    }
    outline = outline ? join(outline, next) : next;
  }
  outline ??= { tops: [], bottoms: [], shift: 0 };
  const level = box.children.find((child) => chosen.has(child.node))?.y ?? (box.children.at(-1)?.y ?? 0) / 2;
  for (const child of box.children) child.y -= level;
  outline.shift -= level;
  outline.tops.push(-box.height / 2 - outline.shift);
  outline.bottoms.push(box.height / 2 - outline.shift);
  return outline;
}

function clearance(upper, lower) {
  let needed = 0;
  for (let column = 1; column <= Math.min(upper.tops.length, lower.tops.length); column++) {
    const overlap = upper.bottoms.at(-column) + upper.shift - lower.tops.at(-column) - lower.shift;
    needed = Math.max(needed, overlap + (column === 1 ? SIBLING_GAP : COUSIN_GAP));
  }
  return needed;
}

function join(upper, lower) {
  const [long, short, side] =
    upper.tops.length >= lower.tops.length ? [upper, lower, "bottoms"] : [lower, upper, "tops"];
  const extra = long.tops.length - short.tops.length;
  short[side].forEach((edge, column) => (long[side][extra + column] = edge + short.shift - long.shift));
  return long;
}
