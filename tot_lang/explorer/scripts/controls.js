// The keys and buttons that move about the drawing.

import { byId } from "./dom.js";

const ZOOM_STEP = 1.3;
const PAN_STEP = 80;
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export function wireControls(explorer) {
  const { drawing, replay } = explorer;
  const { camera } = drawing;

  const moving = (move) => () => {
    move();
    drawing.repaint();
  };
  const zoomIn = moving(() => camera.zoomBy(ZOOM_STEP));
  const zoomOut = moving(() => camera.zoomBy(1 / ZOOM_STEP));
  const fit = moving(() => {
    camera.fit();
    camera.follows = false;
  });
  byId("zoom-in").onclick = zoomIn;
  byId("zoom-out").onclick = zoomOut;
  byId("fit").onclick = fit;
  byId("unfold-all").onclick = () => explorer.unfoldAll();
  byId("fold-to-path").onclick = () => explorer.foldToPath();
  byId("show-keys").onclick = () => byId("keys").showModal();

  const inColumn = (node, by) => {
    const column = [...drawing.boxes.values()]
      .map((box) => box.node)
      .filter((one) => one.depth === node.depth);
    explorer.select(column[column.indexOf(node) + by]);
  };
  const inDrawing = {
    ArrowUp: (node) => inColumn(node, -1),
    ArrowDown: (node) => inColumn(node, 1),
    ArrowLeft: (node) => explorer.select(node.parent),
    ArrowRight: (node) =>
      explorer.select(node.children.find((child) => explorer.chosen.has(child)) ?? node.children[0]),
    Home: () => explorer.select(explorer.tree.root),
    End: () => explorer.select(explorer.tree.chosen),
    " ": (node) => explorer.toggle(node),
    Enter: () => byId("panel").focus(),
  };
  const anywhere = {
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: fit,
    "[": () => replay.step(-1),
    "]": () => replay.step(1),
    "/": () => byId("find").select(),
    "?": () => byId("keys").showModal(),
    Escape: () => byId("drawing").focus(),
  };

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isTyping = target.closest("dialog, textarea, select, input:not([type=range])");
    if (isTyping || event.ctrlKey || event.metaKey || !explorer.selected) return;
    const isInDrawing = target === byId("drawing") && !event.altKey;
    const pan =
      event.shiftKey && PANS[key] && moving(() => camera.pan(...PANS[key].map((way) => way * PAN_STEP)));
    const act = (isInDrawing && (pan || inDrawing[key])) || anywhere[key];
    if (!act) return;
    event.preventDefault();
    act(explorer.selected);
  });
}
