// The legal moves at the selected node, offered as thoughts of one's own.

import { byId, fill, make } from "../dom.js";
import { counted } from "../words.js";
import { request, sessionPath } from "./service.js";

/** Returns a function that offers those of a node, or with null, none. A running search is not disturbed. */
export function offerMoves(session, onPicked) {
  const list = byId("moves");
  let [wanted, isAsking] = [null, false];
  list.onchange = () => {
    onPicked(list.value);
    list.selectedIndex = 0;
  };

  // One request at a time, since a world may be slow, and a reader quick.
  const ask = async (id) => {
    isAsking = true;
    const { moves } = await request("GET", sessionPath(session, "nodes", id, "moves")).catch(() => ({
      moves: [],
    }));
    isAsking = false;
    if (wanted !== id) return wanted !== null && ask(wanted);
    const options = moves.map((move) => make("option", { value: move }, move));
    fill(
      list,
      make("option", { value: "", hidden: true }, `Pick from ${counted(moves.length, "legal move")}`),
      options,
    );
    list.selectedIndex = 0;
    list.hidden = moves.length === 0;
  };

  return (id, isIdle) => {
    if (id === wanted) return;
    [wanted, list.hidden] = [isIdle ? id : null, true];
    if (wanted !== null && !isAsking) ask(id);
  };
}
