// A node's model calls: each exact prompt, its reply and its tokens.

import { make } from "./dom.js";
import { counted, decimal, grouped, percent } from "./words.js";

const MOST_OPTIONS = 8;
const MOST_CALLS = 100;
const PURPOSES = {
  select: "planned for it",
  review: "reviewed it",
  generate: "grew it",
  evaluate: "judged it",
};

export function meter(share) {
  const bar = make("span.meter", { "aria-hidden": "true" });
  bar.style.setProperty("--share", Math.min(1, Math.max(0, share)));
  return bar;
}

/**
 * A thought's own prompt is filed under its parent. But the log has each query only once, so one that was first
 * asked on another line is known by giving this very text and likelihood.
 */
function callThatWrote(node, tree) {
  const text = node.text.trim();
  if (!node.parent || !text) return null;
  const asked = tree.calls.slice(0, node.callsBefore).filter((call) => call.phase === "generate");
  const own = asked.filter((call) => call.node === node.parent.id);
  const place = (call) => call.options?.findIndex((option) => option.trim() === text) ?? -1;
  const gave = (call) => call.text?.trim() === text || place(call) >= 0;
  const chance = (call) => call.probabilities?.[place(call)] ?? Math.exp(call.logprob);
  return (
    own.findLast(gave) ??
    own.findLast((call) => call.text?.includes(text)) ??
    asked.findLast((call) => gave(call) && Math.abs(chance(call) / node.likelihood - 1) < 1e-12)
  );
}

/** A learned judge scores all siblings in one call, which is filed under the first. */
function callThatScored(node) {
  const others = node.parent?.children.filter((sibling) => sibling !== node) ?? [];
  return others
    .flatMap(({ calls }) => calls)
    .findLast((call) => call.scores && call.options.includes(node.text));
}

export function callsOf(node, tree) {
  const origin = callThatWrote(node, tree);
  const scoring = callThatScored(node);
  const earlier = node.calls.length - MOST_CALLS;
  return [
    origin &&
      callDetails(origin, origin.options ? "offered it" : node.isOwn ? "scored it" : "wrote it", tree, node),
    scoring && callDetails(scoring, PURPOSES.evaluate, tree, node),
    earlier > 0 && make("p.quiet", {}, `${counted(earlier, "earlier call")}: see its children`),
    ...node.calls.slice(-MOST_CALLS).map((call) => callDetails(call, PURPOSES[call.phase], tree, node)),
  ];
}

function callDetails(call, purpose, tree, node) {
  const summary = make(
    "summary",
    { "data-key": `${node.id} ${call.key}` },
    make("span", {}, call.scores ? "The learned judge's scores" : `The call that ${purpose}`),
    make("span.quiet", {}, counted(call.requested, "token")),
  );
  const details = make("details.call", {}, summary);
  details.ontoggle = () => {
    if (details.children.length > 1) return;
    const prompt = make(
      "pre.prompt",
      { tabindex: 0 },
      tree.promptOf(call),
      call.text && make("mark", {}, call.text),
    );
    details.append(...[prompt, options(call, node), make("p.quiet", {}, account(call))].filter(Boolean));
    // The examples come first, and what was asked comes last.
    prompt.scrollTop = prompt.scrollHeight;
  };
  return details;
}

function account(call) {
  const parts = [
    `tokens: ${["requested", "evaluated", "generated"].map((kind) => `${grouped(call[kind])} ${kind}`).join(", ")}`,
    `role: ${call.role}`,
    call.model,
    call.cost != null && `cost ${call.cost}`,
    call.finish && call.finish !== "stop" && `ended by ${call.finish}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

function options(call, node) {
  const figures = call.scores ?? call.probabilities;
  if (!call.options || !figures?.length) return null;
  const ranked = call.options.map((option, at) => [option, figures[at]]).sort((a, b) => b[1] - a[1]);
  const shown = ranked.filter(([option], at) => at < MOST_OPTIONS || option.trim() === node.text.trim());
  const rows = shown.map(([option, figure]) =>
    make(
      "li",
      {},
      make("span", {}, option),
      call.scores ? ["logit", make("span", {}, decimal(figure))] : [meter(figure), percent(figure)],
    ),
  );
  const more = ranked.length - shown.length;
  return make("ul.options", {}, rows, more > 0 && make("li.quiet", {}, `and ${more} less likely`));
}
