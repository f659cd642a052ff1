// The reader's edits to the selected node: a note, a thought, resampling, and pruning with its review.

import { byId, fill, make } from "../dom.js";
import { walk } from "../tree.js";
import { counted, fateOf } from "../words.js";
import { request, sessionPath } from "./service.js";

export function wireSteering(explorer, session) {
  byId("node-head").after(byId("steering-form").content);
  const text = byId("steer-text");
  let isBusy = false;
  let wantsFocus = false; // The form may be hidden until it is next drawn.
  let told = null; // The node that the last outcome was shown at.

  const tell = (...content) => {
    told = explorer.selected.id;
    fill(byId("steer-outcome"), content);
  };

  const edit = (button, kind, done) => {
    byId(button).onclick = async () => {
      if (isBusy) return;
      const hasText = kind !== "resample";
      if (hasText && !text.value.trim()) {
        tell(make("span.error", {}, `Write the ${kind} first.`));
        return text.focus();
      }
      const node = explorer.selected;
      explorer.pin();
      explorer.folded.delete(node.id);
      isBusy = true;
      tell("Working…");
      try {
        await request(
          "POST",
          sessionPath(session, "nodes", node.id, kind),
          hasText ? { text: text.value } : undefined,
        );
        if (hasText) text.value = "";
        tell(done);
      } catch (error) {
        tell(make("span.error", {}, error.message));
      }
      isBusy = false;
    };
  };
  edit("add-note", "note", "Later prompts below this node will have your note.");
  edit("add-thought", "thought", "Your thought has been added and judged.");
  edit("resample", "resample", "The node has been resampled.");

  // Until the reader picks a node the panel follows the answer, which must not change under a half-written note.
  text.onfocus = () => explorer.pin();

  byId("prune").onclick = () =>
    askToPrune(session, explorer.selected, (node, review) => {
      explorer.select(explorer.tree.nodes.get(node.parent.id));
      tell(review && reviewNote(review), "It is pruned. You can steer from its parent here.");
      wantsFocus = true;
    });

  explorer.extras.push(({ selected: node, timeline }) => {
    const isAlive = !["pruned", "merged"].includes(fateOf(node));
    byId("steering").hidden = timeline.isPast || !isAlive;
    for (const id of ["steer-text", "add-note", "add-thought", "resample"])
      byId(id).hidden = node.kind === "conclusion";
    byId("prune").hidden = !node.parent;
    if (node.id !== told) fill(byId("steer-outcome"));
    if (wantsFocus) text.focus();
    wantsFocus = false;
  });
}

function reviewNote({ approved, reason }) {
  const title = `The review model ${approved ? "agrees" : "objects"}`;
  return make(
    "div.outcome",
    { "data-status": approved ? "verified" : "unverified" },
    make("b", {}, title),
    make("p", {}, reason),
  );
}

function askToPrune(session, node, onPruned) {
  const [dialog, below] = [byId("pruning"), walk(node).length - 1];
  byId("pruning-title").textContent =
    `Prune this ${node.kind}${below ? ` and the ${counted(below, "node")} below it` : ""}?`;
  byId("pruning-thought").textContent = node.text;
  byId("pruning-reason").value = "";

  const show = (content, { isWaiting = false, mayOverrule = false } = {}) => {
    fill(byId("review"), content);
    byId("overrule").hidden = !mayOverrule;
    // A request that has been sent cannot be taken back, so the dialog stays until it is answered.
    for (const id of ["keep", "ask-review"]) byId(id).disabled = isWaiting;
    dialog.oncancel = (event) => isWaiting && event.preventDefault();
    if (mayOverrule) byId("keep").focus();
  };

  const prune = async (overrule) => {
    show(make("p.quiet", {}, overrule ? "Pruning…" : "The review model is reading it…"), { isWaiting: true });
    const query = new URLSearchParams({ reason: byId("pruning-reason").value, overrule });
    try {
      const { deleted, review } = await request(
        "DELETE",
        `${sessionPath(session, "nodes", node.id)}?${query}`,
      );
      if (!deleted) return show(reviewNote(review), { mayOverrule: true });
      dialog.close();
      onPruned(node, review);
    } catch (error) {
      // If the review model has failed, the reader can still decide without it.
      show(make("p.error", {}, error.message), { mayOverrule: error.status >= 500 });
    }
  };

  byId("pruning-form").onsubmit = (event) => {
    event.preventDefault();
    prune(false);
  };
  byId("overrule").onclick = () => prune(true);
  byId("keep").onclick = () => dialog.close();
  show(null);
  dialog.showModal();
}
