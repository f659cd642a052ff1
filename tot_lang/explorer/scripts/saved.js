// The start of a saved page, whose events are in the page itself.

import { drawChain, nameChain, offerChain, showChain } from "./chain.js";
import { byId } from "./dom.js";
import { Explorer } from "./explorer.js";
import { wireTheme } from "./theme.js";
import { Tree, parseEvent } from "./tree.js";

const linesOf = (id) => byId(id).textContent.split("\n").filter(Boolean).map(parseEvent);

function openSaved() {
  wireTheme();
  const explorer = new Explorer();
  for (const event of linesOf("events")) explorer.add(event);
  explorer.colour(linesOf("overlay")[0]);
  explorer.foldIfLarge();
  explorer.select(explorer.tree.nodes.get(new URLSearchParams(location.hash.slice(1)).get("node")));

  const beside = linesOf("beside");
  if (beside.length) {
    const other = new Tree(beside);
    offerChain();
    nameChain(other, explorer.tree.started);
    drawChain(other);
    showChain(true);
  }
}

openSaved();
