// A live search in the explorer: its stream, its run controls, and its frontier.

import { drawChain, offerChain } from "../chain.js";
import { byId, make, oncePerFrame, update } from "../dom.js";
import { Explorer } from "../explorer.js";
import { nodeLink } from "../panel.js";
import { Tree } from "../tree.js";
import { answerOf, decimal, textOf } from "../words.js";
import { request, sessionPath } from "./service.js";
import { wireSteering } from "./steering.js";
import { followSession } from "./stream.js";

const MOST_LISTED = 8;
const MORE_EXPANSIONS = 16;

/** Runs until the search is gone, and then throws why. */
export async function openSession(id) {
  const { categories } = await request("GET", sessionPath(id));
  const explorer = new Explorer();
  explorer.colour(categories);
  byId("workspace").before(byId("session-bar").content);
  explorer.extras.push(drawShortlists);
  wireSteering(explorer, id);
  wireChain(id);
  wireCopying();

  let isFirst = true;
  const onSummary = (summary) => {
    if (isFirst && summary.state !== "running") explorer.foldIfLarge();
    isFirst = false;
    drawControls(explorer, summary);
  };
  const onLost = () => showState("reconnecting");
  await followSession(id, { onEvent: (event) => explorer.add(event), onSummary, onLost });
}

function showState(state) {
  byId("state").textContent = byId("state").dataset.state = state;
}

function drawControls(explorer, { session_id: id, state, error, expansions, max_expansions: cap }) {
  const [isRunning, isAtCap] = [state === "running", expansions >= cap];
  showState(state);
  byId("trouble").textContent = error ?? "";
  byId("expansions").textContent = `${expansions} of ${cap} expansions`;
  byId("run").textContent = isRunning
    ? "Pause"
    : isAtCap && state !== "finished"
      ? "Continue past the cap"
      : "Continue";

  // aria-disabled, because a disabled button would lose the keyboard's focus.
  const wire = (button, isOffered, action, body) => {
    byId(button).ariaDisabled = String(!isOffered);
    byId(button).onclick = () => {
      if (!isOffered) return;
      explorer.replay.go(Infinity);
      request("POST", sessionPath(id, action), body).catch(
        (refusal) => (byId("trouble").textContent = refusal.message),
      );
    };
  };
  if (isRunning) wire("run", true, "pause");
  else
    wire(
      "run",
      state !== "finished",
      "run",
      isAtCap ? { expansions: Math.min(cap, MORE_EXPANSIONS) } : undefined,
    );
  wire("step", !isRunning && !isAtCap && state !== "finished", "step");
}

function drawShortlists(explorer) {
  const { tree } = explorer;
  const list = (id, title, nodes, text) => {
    const first = nodes.slice(0, MOST_LISTED);
    const chip = (node) =>
      nodeLink(
        explorer,
        node.id,
        make("span", {}, text(node)),
        node.score != null && make("span.quiet", {}, decimal(node.score)),
      );
    const key = [nodes.length, ...first.map((node) => node.version)].join();
    update(
      byId(id),
      key,
      () => nodes.length > 0 && [make("span.quiet", {}, `${title} (${nodes.length})`), first.map(chip)],
    );
  };
  list("frontier", "Frontier", tree.frontier(), (node) => textOf(node, tree));
  list("candidates", "Answers", tree.candidates(), (node) =>
    typeof node.answered.answer === "object" ? node.text : answerOf(node.answered),
  );
}

function wireChain(id) {
  let isFollowed = false;
  offerChain(async () => {
    if (isFollowed) return;
    isFollowed = true;
    const chain = new Tree();
    let trouble = null;
    const changed = oncePerFrame(() => drawChain(chain, trouble));
    const onEvent = (event) => {
      chain.apply(event);
      changed();
    };
    const onSummary = ({ error }) => {
      trouble = error;
      changed();
    };
    try {
      const twin = await request("POST", sessionPath(id, "plain"));
      await followSession(twin.session_id, { onEvent, onSummary, onLost() {} });
    } catch (error) {
      isFollowed = false;
      onSummary({ error: error.message });
    }
  });
}

function wireCopying() {
  const button = byId("copy-link");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(location.href);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy link"), 1500);
    } catch {
      // There is no clipboard over plain HTTP on another machine.
      prompt("The link to this search:", location.href);
    }
  };
}
