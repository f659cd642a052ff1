// An answer as it is best seen: a grid, a table of rows, its fields, a headline or plain text.

import { crosswordGrid } from "./boards.js";
import { make } from "./dom.js";
import { isRecord, rangeOf, worded } from "./values.js";
import { answerOf, counted } from "./words.js";

const LONGEST_HEADLINE = 90;
const MOST_ROWS = 100;

/** Names beside their values. Empty ones are left out. */
export function entries(pairs) {
  const given = pairs.filter(([, value]) => value != null && value !== "");
  const shown = (value) => (value instanceof Element ? value : worded(value, 1));
  return (
    given.length > 0 &&
    make(
      "dl",
      {},
      given.map(([name, value]) => [make("dt", {}, name), make("dd", {}, shown(value))]),
    )
  );
}

function tableOf(rows) {
  if (!Array.isArray(rows) || !rows.every(Array.isArray)) return null;
  const cell = (value) =>
    make(value === null ? "td.quiet" : "td", { "data-number": typeof value === "number" }, worded(value));
  const first = rows.length > MOST_ROWS ? `the first ${MOST_ROWS} of ` : "";
  return make(
    "table.rows",
    {},
    make("caption", {}, first, counted(rows.length, "row")),
    rows.slice(0, MOST_ROWS).map((row) => make("tr", {}, row.map(cell))),
  );
}

/** The fields of an answer that is an object with no words of its own. Null for any other. */
export function fieldsOf({ answer, words }) {
  if (words != null || !isRecord(answer) || rangeOf(answer)) return null;
  const table = tableOf(answer.rows);
  const fields = Object.entries(answer).filter(([name]) => !(table && name === "rows"));
  const list = entries(fields.map(([name, value]) => [name, value ?? make("span.quiet", {}, "null")]));
  return list || table ? [list, table] : null;
}

/** `result` is an `answered` or a `finished` event. */
export function answerView(result, node) {
  const [text, fields] = [answerOf(result), fieldsOf(result)];
  if (fields) return make("div.answer.fields", { tabindex: 0 }, fields);
  const grid = (node?.state ?? node?.parent?.state)?.grid && crosswordGrid(text);
  if (grid) return make("div.answer.drawn", {}, grid);
  const [first, ...rest] = text.trim().split("\n");
  if (first.length > LONGEST_HEADLINE) return make("div.answer", { tabindex: 0 }, make("p.long", {}, text));
  return make(
    "div.answer",
    { tabindex: rest.length > 0 && 0 },
    make("p.headline", {}, first),
    rest.length > 0 && make("p", {}, rest.join("\n")),
  );
}
