// A node's model calls: each exact prompt, its reply and its tokens.

import { make } from "./dom.js";
import { counted, percent } from "./words.js";

const MOST_OPTIONS = 12;

export function meter(share) {
  const bar = make("span.meter", { "aria-hidden": "true" });
  bar.style.setProperty("--share", Math.min(1, Math.max(0, share)));
  return bar;
}

/** The log files a call under the node that was being grown, so a thought's own prompt is with its parent. */
function callThatWrote(node) {
  const asked = (node.parent?.calls ?? []).slice(0, node.callsBefore).filter((call) => call.phase === "generate");
  const text = node.text.trim();
  const offers = (call) => call.options?.some((option) => option.trim() === text);
  return (
    asked.findLast((call) => call.text?.trim() === text || offers(call)) ??
    asked.findLast((call) => text && call.text?.includes(text))
  );
}

export function callsOf(node, tree) {
  const origin = callThatWrote(node);
  return [
    origin && callDetails(origin, origin.options ? "offered this" : "wrote this", tree, node),
    ...node.calls.map((call) => callDetails(call, `${call.phase} · ${call.role}`, tree, node)),
  ].filter(Boolean);
}

function callDetails(call, purpose, tree, node) {
  const summary = make(
    "summary",
    { "data-key": `${node.id} ${call.key}` },
    make("span", {}, purpose),
    make("span.quiet", {}, counted(call.requested, "token")),
  );
  const tokens = [
    `${call.requested.toLocaleString("en")} requested`,
    `${call.evaluated.toLocaleString("en")} evaluated`,
    `${call.generated.toLocaleString("en")} generated`,
    call.model,
    call.cost != null && `cost ${call.cost}`,
    call.finish && call.finish !== "stop" && `ended by ${call.finish}`,
  ];
  const prompt = make("pre.prompt", { tabindex: 0 }, tree.promptOf(call), call.text && make("mark", {}, call.text));
  // The examples come first, and what was asked comes last.
  const ontoggle = () => (prompt.scrollTop = prompt.scrollHeight);
  return make(
    "details.call",
    { ontoggle },
    summary,
    prompt,
    options(call, node),
    make("p.quiet", {}, tokens.filter(Boolean).join(" · ")),
  );
}

function options(call, node) {
  if (!call.options || !call.probabilities) return null;
  const ranked = call.options.map((option, at) => [option, call.probabilities[at]]).sort((a, b) => b[1] - a[1]);
  const shown = ranked.filter(([option], at) => at < MOST_OPTIONS || option.trim() === node.text.trim());
  const rows = shown.map(([option, share]) => make("li", {}, make("span", {}, option), meter(share), percent(share)));
  const more = ranked.length - shown.length;
  return make("ul.options", {}, rows, more > 0 && make("li.quiet", {}, `and ${more} less likely`));
}
