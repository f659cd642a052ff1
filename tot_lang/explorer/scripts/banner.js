// The top of the page: the problem, and the answer with its status and evidence.

import { answerView } from "./answers.js";
import { byId, make, update } from "./dom.js";
import { counted, inputsOf, percent, problemOf, spaced, spentOn } from "./words.js";

const PAUSES = ["paused", "callback", "expansions", "interrupted"];

const STATUSES = {
  verified: "Executed code established that this answers the problem.",
  unverified: "The best that the search found. No code has proved it.",
  underdetermined: "Code showed that the facts allow a range.",
  no_answer: "Nothing passed.",
};

export const statusBadge = (status) =>
  make(
    "span.badge",
    { "data-status": status, title: STATUSES[status] },
    status === "verified" && "✓ ",
    spaced(status),
  );

export function drawBanner({ tree, timeline }) {
  const { started, finished, chosen } = tree;
  update(byId("problem"), started, () => {
    document.title = `${started.tree} · tot`;
    const given = inputsOf(started.inputs);
    const input = ([name, value]) => [make("span.quiet", {}, name), " ", make("span.value", {}, value)];
    return [make("h1", {}, started.tree), make("p", { title: problemOf(started.inputs) }, given.map(input))];
  });

  const model = tree.calls.length > 0 && tree.model.split(/[/\\]/).at(-1);
  byId("spent").textContent = [counted(tree.nodes.size, "node"), ...spentOn(tree), model]
    .filter(Boolean)
    .join(" · ");

  const isOnlyPaused = finished?.status === "no_answer" && PAUSES.includes(finished.stopped_by);
  const result = isOnlyPaused ? null : (finished ?? chosen?.answered);
  byId("path-key").textContent = finished?.status === "no_answer" ? "best line" : "chosen path";
  byId("banner").dataset.status = result?.status ?? "";
  update(byId("banner"), result ?? timeline.isPast, () => {
    if (!result)
      return make(
        "div.answer",
        {},
        make("p.headline.quiet", {}, timeline.isPast ? "No answer at this point" : "No answer yet"),
      );
    const hasAnswer = result.status !== "no_answer";
    const remarks = [
      (!finished || PAUSES.includes(finished.stopped_by)) && "the best so far",
      result.confidence != null && `${percent(result.confidence)} confidence, which proves nothing`,
      result.stopped_by &&
        !["answer", ...PAUSES].includes(result.stopped_by) &&
        `stopped by: ${result.stopped_by}`,
    ];
    return [
      hasAnswer && answerView(result, chosen),
      make(
        "div.grounds",
        {},
        make(
          "p",
          {},
          statusBadge(result.status),
          " ",
          make("span.quiet", {}, remarks.filter(Boolean).join(" · ")),
        ),
        make("p.evidence", {}, result.evidence),
        result.explanation && make("p.quiet", {}, `The model says, unchecked: ${result.explanation}`),
      ),
    ];
  });

  byId("notices").hidden = tree.notices.length === 0;
  update(byId("notices"), tree.notices.length, () => tree.notices.map((text) => make("li", {}, text)));
}
