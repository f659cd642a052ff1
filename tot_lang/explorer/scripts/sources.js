// What went into a node beside the model's writing: the tools that it called, and the examples that were picked.

import { make } from "./dom.js";
import { worded } from "./values.js";
import { problemOf } from "./words.js";

/** Calls are logged under the node that was being grown, so a thought's own are known by their arguments. */
export function toolCallsOf(node) {
  if (node.kind !== "thought") return [];
  const place = ({ argument }) => {
    const literal = argument.replace(/[^\w\s]/g, "\\$&");
    return node.text.search(new RegExp(`(?<![\\w.+*/-])${literal}(?![\\w.+*/-])`));
  };
  const isOwn = (call) => call.argument && node.text.includes(call.argument) && place(call) >= 0;
  return [...node.parent.computed.values()].filter(isOwn).sort((a, b) => place(a) - place(b));
}

export function toolCall({ code, argument, kind, value, reason }) {
  const hasFailed = kind === "unknown" || (kind === "verdict" && !value);
  return make(
    "p.tool",
    { title: code },
    `${code.split(":").at(-1)}(${argument})`,
    hasFailed ? make("span.error", {}, ` ${reason ?? "was refused"}`) : [" → ", make("b", {}, worded(value))],
  );
}

export function pickedExample({ inputs, thoughts, answer, row }, at) {
  return make(
    "details.call",
    {},
    make(
      "summary",
      { "data-key": `example ${at}` },
      make("span.quiet", {}, row == null ? "from memory" : `row ${row}`),
      problemOf(inputs),
    ),
    make(
      "pre.prompt",
      {},
      thoughts.map((thought) => `${thought}\n`),
      make("mark", {}, answer),
    ),
  );
}
