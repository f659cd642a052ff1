// The side pane: another run on the same problem, read as one stream of text.

import { answerView, statusBadge } from "./banner.js";
import { byId, fill, make } from "./dom.js";
import { lineTo, walk } from "./tree.js";
import { answerOf, spentOn } from "./words.js";

export function showChain(isShown) {
  byId("chain").hidden = !isShown;
  byId("show-chain").setAttribute("aria-pressed", isShown);
}

/** `onShown` is called each time that the reader opens the pane. */
export function offerChain(onShown = () => {}) {
  byId("show-chain").hidden = false;
  byId("show-chain").onclick = () => {
    showChain(byId("chain").hidden);
    if (!byId("chain").hidden) onShown();
  };
}

export function drawChain(tree, trouble) {
  const { finished } = tree;
  const hasAnswer = finished && finished.status !== "no_answer";
  // A chain that failed has no chosen line, but it has a longest one.
  const end = hasAnswer
    ? tree.chosen
    : walk(tree.root).reduce((a, b) => (b.depth > a.depth ? b : a), tree.root);
  const thoughts = lineTo(end).filter((node) => node.kind === "thought" || (node.parent && !hasAnswer));
  const written = (node) =>
    node.kind === "conclusion" ? `Answer: ${node.text}` : (node.line ?? `${node.text}\n`);
  fill(
    byId("chain-body"),
    make("p.stream", {}, thoughts.map(written).join("")),
    hasAnswer && answerView(answerOf(finished), end),
    finished && make("p", {}, statusBadge(finished.status)),
    finished && make("p.evidence", {}, end?.stage === "pruned" ? end.reason : finished.evidence),
    trouble ? make("p.error", {}, trouble) : !finished && make("p.quiet", {}, "It has not finished."),
    make("p.quiet", {}, spentOn(tree).join(" · ")),
  );
}
