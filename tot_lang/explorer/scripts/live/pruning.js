// The dialog that prunes a node, after the review model's word or against it.

import { byId, fill, make } from "../dom.js";
import { walk } from "../tree.js";
import { counted, textOf } from "../words.js";
import { request, sessionPath } from "./service.js";

export function reviewNote({ approved, reason }) {
  const title = `The review model ${approved ? "agrees" : "objects"}`;
  return make(
    "div.outcome",
    { "data-status": approved ? "verified" : "unverified" },
    make("b", {}, title),
    make("p", {}, reason),
  );
}

export function askToPrune(session, node, { onPruned, onFailed }) {
  const [dialog, below] = [byId("pruning"), walk(node).length - 1];
  byId("pruning-title").textContent =
    `Prune this ${node.kind}${below ? ` and the ${counted(below, "node")} below it` : ""}?`;
  byId("pruning-thought").textContent = textOf(node);
  byId("pruning-reason").value = "";
  // The server gives a review up when its request is.
  let reviewing = new AbortController();
  let isOpen = true;

  const show = (content, { mayAsk = true, mayOverrule = true, mayKeep = true } = {}) => {
    fill(byId("review"), content);
    byId("ask-review").disabled = !mayAsk;
    byId("overrule").hidden = !mayOverrule;
    byId("keep").textContent = mayKeep ? "Keep it" : "Close";
    // While a review is awaited, a second Enter must not give it up.
    if (content && mayAsk) byId("keep").focus();
    else if (content) byId("pruning-reason").focus();
  };

  const prune = async (overrule) => {
    reviewing.abort();
    reviewing = new AbortController();
    const signal = overrule ? undefined : reviewing.signal;
    const waiting = make("p.quiet", {}, overrule ? "Pruning…" : "The review model is reading it…");
    show(waiting, { mayAsk: false, mayOverrule: !overrule, mayKeep: !overrule });
    const query = new URLSearchParams({ reason: byId("pruning-reason").value, overrule });
    try {
      const path = `${sessionPath(session, "nodes", node.id)}?${query}`;
      const { deleted, review } = await request("DELETE", path, null, signal);
      if (!deleted) return show(reviewNote(review));
      if (isOpen) dialog.close();
      onPruned(review);
    } catch (error) {
      if (signal?.aborted) return;
      if (isOpen) show(make("p.error", {}, error.message));
      else onFailed(error);
    }
  };

  const leave = () => {
    isOpen = false;
    reviewing.abort();
    dialog.close();
  };
  byId("pruning-form").onsubmit = (event) => {
    event.preventDefault();
    prune(false);
  };
  byId("overrule").onclick = () => prune(true);
  byId("keep").onclick = dialog.oncancel = leave;
  show(null, { mayOverrule: false });
  dialog.showModal();
}
