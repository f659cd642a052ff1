// A search's event stream, rejoined where it left off. EventSource cannot send a token, so this reads it by fetch.

import { parseEvent } from "../tree.js";
import { send, sessionPath } from "./service.js";

const RETRY_MILLISECONDS = { first: 300, longest: 3000 };

async function* messagesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    // A broken connection is the end of the messages, like a closed one.
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const fields = block.split("\n").map((line) => /^(\w+): ?(.*)$/s.exec(line)?.slice(1));
      yield Object.fromEntries(fields.filter(Boolean));
    }
  }
}

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const inSight = () =>
  document.hidden &&
  new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));

/** Runs until the search is gone, and then throws why. */
export async function followSession(session, { onEvent, onSummary, onLost }) {
  let [seen, wait] = [0, RETRY_MILLISECONDS.first];
  for (;;) {
    // A browser opens only six connections to a server, so a hidden tab gives up its own.
    await inSight();
    const leaving = new AbortController();
    document.addEventListener("visibilitychange", () => leaving.abort(), { signal: leaving.signal });
    const path = `${sessionPath(session, "events")}?after=${seen}`;
    const response = await send("GET", path, null, leaving.signal).catch((error) => {
      if (error.status < 500) throw error;
    });
    for await (const { id, event, data } of response ? messagesOf(response) : []) {
      wait = RETRY_MILLISECONDS.first;
      if (event === "deleted") throw new Error("This search has been deleted.");
      if (event === "session") onSummary(JSON.parse(data));
      else if (id) {
        seen = Number(id);
        onEvent(parseEvent(data));
      }
    }
    if (leaving.signal.aborted) continue;
    leaving.abort();
    onLost();
    await pause(wait);
    wait = Math.min(2 * wait, RETRY_MILLISECONDS.longest);
  }
}
