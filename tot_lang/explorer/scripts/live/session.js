// A live search in the explorer: its stream, its frontier, and the buttons beside them.

import { drawChain, offerChain } from "../chain.js";
import { byId, make, oncePerFrame, update } from "../dom.js";
import { Explorer } from "../explorer.js";
import { nodeLink } from "../panel.js";
import { Tree } from "../tree.js";
import { answerOf, decimal, textOf } from "../words.js";
import { RunControls } from "./running.js";
import { deleteSession, linkTo, request, sessionPath } from "./service.js";
import { wireSteering } from "./steering.js";
import { followSession } from "./stream.js";

const MOST_LISTED = 8;

/** Runs until the search is gone, and then throws why. */
export async function openSession(id) {
  const [{ categories }, limits] = await Promise.all([
    request("GET", sessionPath(id)),
    request("GET", "api/tot/limits"),
  ]);
  const explorer = new Explorer();
  explorer.colour(categories);
  byId("workspace").before(byId("session-bar").content);
  explorer.extras.push(drawShortlists);
  const controls = new RunControls(explorer, limits.max_expansions);
  wireSteering(explorer, id, controls);
  wireChain(id);
  wireCopying();
  wireDeleting(id);

  let isFirst = true;
  const onSummary = (summary) => {
    if (isFirst && summary.state !== "running") explorer.foldIfLarge();
    isFirst = false;
    controls.show(summary);
  };
  const onLost = () => controls.showState("reconnecting");
  await followSession(id, { onEvent: (event) => explorer.add(event), onSummary, onLost });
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
    typeof node.answered.answer === "object" ? textOf(node, tree) : answerOf(node.answered),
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

function wireDeleting(id) {
  byId("delete").onclick = async () => {
    try {
      if (await deleteSession(id)) location.hash = linkTo(null);
    } catch (error) {
      byId("trouble").textContent = error.message;
    }
  };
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
