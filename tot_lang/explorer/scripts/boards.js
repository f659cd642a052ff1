// States that are better seen than read: a chess position, and a crossword's grid.

import { make } from "./dom.js";

// The selector after each keeps it from becoming an emoji.
const PIECES = { k: "♚", q: "♛", r: "♜", b: "♝", n: "♞", p: "♟" };
const AS_TEXT = "\uFE0E";
const GRID = /^[\p{L}.#]{2,50}(\n[\p{L}.#]{2,50}){0,49}$/u;

function squaresOf(fen) {
  if (typeof fen !== "string") return null;
  const ranks = fen.split(" ")[0].replace(/[1-8]/g, (count) => ".".repeat(count));
  return /^([.kqrbnp]{8}\/){7}[.kqrbnp]{8}$/i.test(ranks) ? [...ranks.replaceAll("/", "")] : null;
}

/** Squares that differ from `earlier` are marked. `ending` is how the game is over. Null if `fen` is no position. */
export function chessBoard(fen, earlier, ending) {
  const [squares, before] = [squaresOf(fen), squaresOf(earlier)];
  if (!squares) return null;
  const drawn = squares.map((piece, at) => {
    const [file, rank] = [at % 8, 8 - Math.floor(at / 8)];
    const attributes = {
      "data-square": "abcdefgh"[file] + rank,
      "data-dark": (file + rank) % 2 === 1,
      "data-changed": Boolean(before) && before[at] !== piece,
      "data-side": piece !== "." && (piece < "a" ? "white" : "black"),
      "data-file": rank === 1 && "abcdefgh"[file],
      "data-rank": file === 0 && rank,
    };
    return make("span", attributes, piece !== "." && PIECES[piece.toLowerCase()] + AS_TEXT);
  });
  const turn = { w: "White to move", b: "Black to move" }[fen.split(" ")[1]];
  const board = make("div.board", { role: "img", "aria-label": `Chess position ${fen}` }, drawn);
  return make("figure", {}, board, (ending || turn) && make("figcaption", {}, ending || turn));
}

function rowsOf(grid) {
  if (typeof grid !== "string" || !GRID.test(grid)) return null;
  const rows = grid.split("\n").map((row) => [...row]);
  return rows.every((row) => row.length === rows[0].length) ? rows : null;
}

/** Rows of letters, with # for a block and . for a blank. Null if `grid` is not that. */
export function crosswordGrid(grid, earlier) {
  const [rows, before] = [rowsOf(grid), rowsOf(earlier)];
  if (!rows) return null;
  const isOpen = (row, column) => (rows[row]?.[column] ?? "#") !== "#";
  let number = 0;
  const cells = rows.map((letters, row) =>
    letters.map((letter, column) => {
      const startsAcross = !isOpen(row, column - 1) && isOpen(row, column + 1);
      const startsDown = !isOpen(row - 1, column) && isOpen(row + 1, column);
      const attributes = {
        "data-block": letter === "#",
        "data-number": letter !== "#" && (startsAcross || startsDown) && ++number,
        "data-changed": Boolean(before) && before[row]?.[column] !== letter,
      };
      return make("span", attributes, !".#".includes(letter) && letter);
    }),
  );
  const drawn = make(
    "div.grid",
    { role: "img", "aria-label": `Crossword ${grid.replaceAll("\n", ", ")}` },
    cells,
  );
  drawn.style.setProperty("--columns", rows[0].length);
  drawn.style.setProperty("--rows", rows.length);
  return make("figure", {}, drawn);
}
