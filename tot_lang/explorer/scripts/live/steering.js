// The reader's edits to the selected node: a note, a thought, resampling and pruning.

import { byId, fill, make } from "../dom.js";
import { nodeLink } from "../panel.js";
import { counted, decimal, fateOf } from "../words.js";
import { offerMoves } from "./moves.js";
import { askToPrune, reviewNote } from "./pruning.js";
import { request, sessionPath } from "./service.js";

export function wireSteering(explorer, session, controls) {
  byId("node-head").after(byId("steering-form").content);
  const text = byId("steer-text");
  let isBusy = false;
  let wantsFocus = false; // The form may be hidden until it is next drawn.
  let told = null; // The node that the last outcome was shown at.

  const tell = (...content) => {
    told = explorer.selected.id;
    fill(byId("steer-outcome"), content);
  };
  const tellError = ({ message }) => tell(make("span.error", {}, message));

  /** `describe` is given the server's reply and the node's new children. It says how the edit has fared. */
  const wireEdit = (button, kind, describe) => {
    byId(button).onclick = async () => {
      if (isBusy) return;
      const sent = kind === "resample" ? null : text.value;
      if (sent?.trim() === "") {
        tellError({ message: `Write the ${kind} first.` });
        return text.focus();
      }
      const { id, children } = explorer.selected;
      const known = children.length;
      explorer.pin();
      explorer.folded.delete(id);
      isBusy = true;
      tell("Working…");
      try {
        const reply = await request("POST", sessionPath(session, "nodes", id, kind), sent && { text: sent });
        await explorer.caughtUp(reply.events);
        // What was typed meanwhile stays, and so does a rejected thought, to be put right.
        if (sent && !isRejected(reply) && text.value.startsWith(sent))
          text.value = text.value.slice(sent.length).trimStart();
        tell(describe(reply, explorer.tree.nodes.get(id)?.children.slice(known) ?? []));
      } catch (error) {
        tellError(error);
      }
      isBusy = false;
    };
  };
  wireEdit("add-note", "note", ({ state }) => [
    "Later prompts below this node will have your note.",
    state === "finished" && " The search has finished, so resample to use it.",
  ]);
  wireEdit("add-thought", "thought", ({ thought }) => fateOfThought(thought, explorer));
  wireEdit("resample", "resample", (_, born) =>
    born.length ? `Resampling gave ${counted(born.length, "new node")}.` : "Resampling gave nothing new.",
  );

  // Until the reader picks a node the panel follows the answer, which must not change under a half-written note.
  text.onfocus = () => explorer.pin();
  const offerMovesAt = offerMoves(session, (move) => {
    explorer.pin();
    text.value = move;
  });

  byId("prune").onclick = () => {
    const node = explorer.selected;
    const onPruned = (review) => {
      explorer.select(explorer.tree.nodes.get(node.parent.id));
      tell(review && reviewNote(review), "It is pruned. You can steer from its parent here.");
      wantsFocus = true;
    };
    askToPrune(session, node, { onPruned, onFailed: tellError });
  };

  explorer.extras.push(({ selected: node, timeline }) => {
    const isShown = !timeline.isPast && !node.inSubTree && !["pruned", "merged"].includes(fateOf(node));
    byId("steering").hidden = !isShown;
    for (const id of ["steer-text", "add-note", "add-thought", "resample"])
      byId(id).hidden = node.kind === "conclusion";
    byId("prune").hidden = !node.parent;
    offerMovesAt(isShown && node.kind !== "conclusion" ? node.id : null, controls.isIdle);
    if (node.id !== told) fill(byId("steer-outcome"));
    if (wantsFocus) text.focus();
    wantsFocus = false;
  });
}

const isRejected = ({ thought }) => thought === null || thought?.stage === "pruned";

function fateOfThought(thought, explorer) {
  if (!thought)
    return make("span.error", {}, "Your thought was left out: nothing more can follow this node.");
  const { id, text, stage, score, reason, same_as: twin } = thought;
  if (stage === "pruned") return make("span.error", {}, `Your thought was rejected: ${reason}`);
  if (twin) return ["Your thought says the same as ", nodeLink(explorer, twin), ", so it was set aside."];
  const scored = score == null ? "" : `, with a score of ${decimal(score)}`;
  return ["Your thought was added as ", nodeLink(explorer, id, text.length > 40 ? id : text), scored, "."];
}
