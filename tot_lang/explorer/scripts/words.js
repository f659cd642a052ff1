// Nodes and values in words, the same all over the page.

import { brief, puzzleOf, recordIn, rounded, typed, worded } from "./values.js";

export const spaced = (name) => name.replaceAll("_", " ");
export const decimal = (number) =>
  number > 0 && number < 0.005 ? number.toExponential(0) : Number(number).toFixed(2);
export const grouped = (count) => String(count).replace(/\B(?=(\d{3})+$)/g, ",");
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
export const answerOf = (event) => event.words ?? brief(event.answer);

export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(share * 100)}%`;
}

/** The names and texts of the inputs that were given. */
export function inputsOf(inputs) {
  const given = Object.entries(inputs).filter(([, value]) => value != null && value !== "");
  return given.map(([name, value]) => [name, puzzleOf(value) ?? typed(value)]);
}

export const problemOf = (inputs) =>
  inputsOf(inputs)
    .map(([, text]) => text)
    .join(" · ");

export function textOf(node, tree) {
  if (!node.parent) return node.text || problemOf(tree.started.inputs) || "start";
  const record = node.kind === "conclusion" && recordIn(node.text);
  return record ? brief(record) : node.text;
}

export const FATES = {
  waiting: { mark: "", name: "not judged" },
  open: { mark: "✓", name: "open" },
  expanded: { mark: "✓", name: "expanded" },
  merged: { mark: "=", name: "duplicate" },
  pruned: { mark: "✗", name: "pruned" },
  answer: { mark: "✓", name: "answer" },
};

const FATE_OF_STAGE = {
  evaluated: "open",
  expanded: "expanded",
  merged: "merged",
  soft_pruned: "merged",
  pruned: "pruned",
  final: "answer",
};

// An open node has a reason only while it has questions still to answer.
export const fateOf = (node) =>
  node.stage === "evaluated" && node.reason ? "waiting" : (FATE_OF_STAGE[node.stage] ?? "waiting");

export const CATEGORIES = {
  critical: "It usually succeeds, by few lines.",
  redundant_viable: "It usually succeeds, by several lines.",
  mixed: "It can succeed, but not reliably.",
  misleading: "It was ranked high, but seldom succeeds.",
  dead_end: "Its trials almost never succeeded.",
  unknown: "Most of its trials ended undecided: a budget ran out, or nothing checked their answers.",
};

const SUMMING_UP = ["summary", "left", "line", "count", "probability"];

/** The small line under a card's text. */
export function captionOf(node, category) {
  if (category) {
    const rate = category.success_rate == null ? "" : ` · ${percent(category.success_rate)}`;
    return spaced(category.category) + rate + (rate && category.trials ? ` of ${category.trials}` : "");
  }
  if (node.stage === "pruned") return node.reason ?? "";
  if (node.sameAs) return `same as ${node.sameAs}`;
  if (node.stage === "final")
    return node.answered?.status ?? (node.inSubTree ? "answer of the sub-tree" : "");
  if (node.parent && node.kind === "root") return "sub-tree";
  if (node.action) return node.action;
  const key = node.parent && SUMMING_UP.find((name) => node.state?.[name] != null && node.state[name] !== "");
  if (!key || (key === "line" && node.state.line === node.parent.state?.line)) return "";
  const value = typeof node.state[key] === "number" ? rounded(node.state[key]) : worded(node.state[key]);
  return key === "summary" || key === "line" ? value : `${key}: ${value}`;
}

export function spentOn({ calls, tokens, seconds }) {
  return [
    calls.length ? `${counted(calls.length, "model call")} · ${counted(tokens, "token")}` : "",
    seconds >= 0.05 ? `${seconds.toFixed(1)} s` : "",
  ].filter(Boolean);
}
