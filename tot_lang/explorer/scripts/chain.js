// The side pane: another run, read as one stream of text.

import { answerView } from "./answers.js";
import { statusBadge } from "./banner.js";
import { byId, fill, make } from "./dom.js";
import { lineTo, walk } from "./tree.js";
import { counted, inputsOf, problemOf, spentOn } from "./words.js";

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

/** Heads the pane by what the other run is, which may be any. */
export function nameChain(other, { inputs }) {
  const { tree, fork } = other.started;
  const values = (given) =>
    JSON.stringify(
      inputsOf(given)
        .map(([, value]) => value)
        .sort(),
    );
  const isSameProblem = values(inputs) === values(other.started.inputs);
  const isOneLine = walk(other.root).every((node) => node.children.length < 2);
  if (isSameProblem && isOneLine && fork && Object.keys(fork.given).length === 0) return;
  const problem = isSameProblem
    ? "the same problem"
    : problemOf(other.started.inputs) || "an unstated problem";
  const line = isOneLine ? "its one line" : `one line of its ${counted(other.nodes.size, "node")}`;
  byId("chain").ariaLabel = byId("chain-title").textContent = byId("show-chain").textContent = "Another run";
  byId("chain-about").textContent = `${tree} on ${problem}: ${line}`;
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
    hasAnswer && answerView(finished, end),
    finished && make("p", {}, statusBadge(finished.status)),
    finished && make("p.evidence", {}, end?.stage === "pruned" ? end.reason : finished.evidence),
    trouble ? make("p.error", {}, trouble) : !finished && make("p.quiet", {}, "It has not finished."),
    make("p.quiet", {}, spentOn(tree).join(" · ")),
  );
}
