// All that the log knows about the selected node.

import { entries, fieldsOf } from "./answers.js";
import { chessBoard, crosswordGrid } from "./boards.js";
import { callsOf, meter } from "./calls.js";
import { byId, make, update } from "./dom.js";
import { pickedExample, toolCall, toolCallsOf } from "./sources.js";
import { lineTo } from "./tree.js";
import {
  CATEGORIES,
  FATES,
  answerOf,
  counted,
  decimal,
  fateOf,
  inputsOf,
  percent,
  spaced,
  textOf,
} from "./words.js";

const MOST_STEPS = 40;

const section = (title, ...content) =>
  content.flat().some(Boolean) && make("section", { "aria-label": title }, make("h3", {}, title), content);

/** A button that goes to a node. */
export function nodeLink(explorer, id, ...label) {
  const onclick = () => explorer.select(explorer.tree.nodes.get(id));
  return make("button.link", { type: "button", "data-key": `to ${id}`, onclick }, label.length ? label : id);
}

export function drawPanel(explorer) {
  const { selected: node, tree } = explorer;
  const category = explorer.categories.get(node.id);
  const key = `${node.version} ${category?.category}`;
  update(byId("node-head"), key, () => [
    make(
      "header",
      {},
      make("h2", {}, node.kind !== "root" ? node.kind : node.parent ? "sub-tree" : "problem"),
      make("span.id", { title: node.id }, node.id),
      make(
        "span.badge",
        { "data-fate": fateOf(node), "data-status": node.answered?.status },
        FATES[fateOf(node)].name,
      ),
    ),
    node.text
      ? make("p.thought", {}, textOf(node, tree))
      : !node.parent && entries(inputsOf(tree.started.inputs)),
    outcome(node, explorer),
  ]);
  update(byId("node-body"), key, () => [
    section("Thinking", node.thinking && make("p.thought", {}, node.thinking)),
    section("Answer", node.answered && fieldsOf(node.answered)),
    section("Tool calls", toolCallsOf(node).map(toolCall)),
    section("State", state(node)),
    section("Criteria", [...node.judgements.values()].map(criterion)),
    section("Resampling", category && resampling(category)),
    section("Steering", node.edits.map(edit)),
    section("Plan", !node.parent && tree.planned && plan(tree.planned)),
    section("Examples picked", !node.parent && tree.started.recalled?.map(pickedExample)),
    section("Figures", figures(node, explorer)),
    section("Prompts", callsOf(node, tree)),
    section("Line of thought", node.depth > 1 && steps(node, explorer)),
  ]);
}

function outcome(node, explorer) {
  const note = (title, attributes, ...text) =>
    make("div.outcome", attributes, make("b", {}, title), make("p", {}, text));
  if (node.stage === "pruned")
    return note("Why it was pruned", { "data-fate": "pruned" }, node.reason ?? "No reason was given.");
  if (fateOf(node) === "merged") {
    const twin = node.sameAs && [
      node.stage === "merged" ? "It equals " : "It only restates ",
      nodeLink(explorer, node.sameAs),
    ];
    return note("Why it was set aside", { "data-fate": "merged" }, twin || node.reason);
  }
  if (node.inSubTree && node.stage === "final")
    return note(
      "The sub-tree's answer, which proves nothing outside it",
      { "data-fate": "open" },
      node.reason,
    );
  if (!node.answered) return null;
  const { status, evidence } = node.answered;
  return note(`Evidence · ${status}`, { "data-status": status }, evidence || answerOf(node.answered));
}

function state(node) {
  // A conclusion makes no move, so it stands where its parent does.
  const holder = node.state || node.kind !== "conclusion" ? node : node.parent;
  if (!holder?.state) return null;
  const [now, before] = [holder.state, holder.parent?.state];
  const grid = crosswordGrid(now.grid, before?.grid);
  return [
    chessBoard(now.fen, before?.fen, endingAt(holder)),
    grid,
    entries(Object.entries(now).filter(([name]) => !(grid && name === "grid"))),
  ];
}

/** How a game is over: a mating move has its mark, and a world says so of a position that it was given. */
function endingAt({ text, reason, parent }) {
  if (parent && /#[!?]*$/.test(text)) return "Checkmate";
  return /^the game is over/.test(reason) ? `T${reason.slice(1)}` : null;
}

function criterion({ label, by, passed, verdict, value, weight, reason }) {
  const isGrade = weight != null;
  const judge = by === "model" && label.endsWith(".safetensors") ? "a learned judge" : by;
  const found =
    isGrade && value != null
      ? `grade ${decimal(value)}`
      : (verdict ?? (value != null && `P(yes) ${decimal(value)}`));
  return make(
    "div.criterion",
    { "data-passed": String(passed) },
    make("b.mark", { role: "img", "aria-label": passed ? "passed" : "failed" }, passed ? "✓" : "✗"),
    make("span.label", {}, label),
    make(
      "span.reading",
      {},
      value != null && meter(value),
      found && make("b", {}, found),
      isGrade && make("span", {}, `weight ${weight}`),
      make("span", {}, `by ${judge}`),
    ),
    reason && make("span.reason", {}, reason),
  );
}

function resampling({ category, success_rate: rate, interval, trials, undecided, temperature, model }) {
  const range = interval ? ` (${interval.map(percent).join(" to ")})` : "";
  return [
    make(
      "p",
      {},
      make("span.key", { "data-category": category }, spaced(category)),
      ". ",
      CATEGORIES[category],
    ),
    entries([
      ["success rate", rate == null ? null : percent(rate) + range],
      ["trials", undecided ? `${trials}, of which ${undecided} ended undecided` : trials],
      ["temperature", temperature],
      ["model", model],
    ]),
  ];
}

const EDITS = {
  prune: "You pruned it",
  note: "Your note",
  thought: "Your thought",
  resample: "You had it resampled",
};

function edit(event) {
  const title =
    event.type === "edited"
      ? EDITS[event.kind]
      : `The review model ${event.approved ? "agreed" : "objected"}`;
  const text = event.text || event.reason;
  return make("p.edit", {}, make("b", {}, title), text && `: ${text}`);
}

function plan({ routes, actions, criteria }) {
  return entries(
    Object.entries({ routes, actions, criteria }).map(([name, items]) => [name, items.join("\n")]),
  );
}

function figures(node, explorer) {
  const tokens = node.calls.reduce((sum, call) => sum + call.requested, 0);
  return entries([
    ["score", node.score == null ? null : decimal(node.score)],
    ["likelihood", node.likelihood == null ? null : percent(node.likelihood)],
    [
      "mean reward",
      node.visits ? `${decimal(node.rewards / node.visits)} in ${counted(node.visits, "visit")}` : null,
    ],
    ["action", node.action],
    ["revises", node.revises && nodeLink(explorer, node.revises)],
    ["spent here", tokens ? `${counted(tokens, "token")} in ${counted(node.calls.length, "call")}` : null],
  ]);
}

function steps(node, explorer) {
  const line = lineTo(node).slice(1).slice(-MOST_STEPS);
  const items = line.map((step) => make("li", {}, nodeLink(explorer, step.id, textOf(step, explorer.tree))));
  return make("ol.steps", { start: line[0].depth }, items);
}
