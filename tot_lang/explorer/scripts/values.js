// Data in words, so that no reader is handed raw JSON where words will do.

export const worded = (value, indent) =>
  typeof value === "string" ? value : JSON.stringify(value ?? null, null, indent);

export const isRecord = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

/** The object that a text spells in JSON, if it does. */
export function recordIn(text) {
  if (typeof text !== "string" || !/^\s*\{/.test(text)) return null;
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** Three digits, or as many more as keep a doubt from reading as certainty. */
export function rounded(number) {
  const short = Number(number.toPrecision(3));
  return String(Math.abs(number) >= 1000 || (short === 1 && number !== 1) ? number : short);
}

/** `{low, high}` in words. Null for any other value. */
export function rangeOf(value) {
  if (!isRecord(value) || Object.keys(value).length !== 2) return null;
  const { low, high } = value;
  if (typeof low !== "number" || typeof high !== "number") return null;
  if (low === high) return rounded(low);
  return rounded(low) === rounded(high) ? `${low} to ${high}` : `${rounded(low)} to ${rounded(high)}`;
}

/** On one line. */
export function brief(value) {
  if (!isRecord(value) || Object.keys(value).length === 0) return worded(value);
  const fields = Object.entries(value).map(([name, field]) => `${name}: ${worded(field)}`);
  return rangeOf(value) ?? fields.join(" · ");
}

/** An input as it would be typed. */
export function typed(value) {
  const isListOf = (type) =>
    Array.isArray(value) && value.length && value.every((one) => typeof one === type);
  if (isListOf("number")) return value.join(" ");
  return isListOf("string")
    ? value.join(value.some((one) => one.includes(",")) ? "\n" : ", ")
    : worded(value);
}

/** A crossword in the ipuz format as its title, its size and its clues. Null for any other value. */
export function puzzleOf(value) {
  const puzzle = typeof value === "string" && recordIn(value.replace(/^\s*ipuz\((.*)\)\s*$/s, "$1"));
  if (!isRecord(puzzle?.clues) || !Array.isArray(puzzle.puzzle)) return null;
  const size = `${puzzle.puzzle[0]?.length}×${puzzle.puzzle.length} crossword`;
  const clueOf = (clue) => (isRecord(clue) ? [clue.number, clue.clue] : [clue].flat()).map(String).join(" ");
  const clues = Object.entries(puzzle.clues).flatMap(([way, list]) => [
    `${way}:`,
    ...[list].flat().map(clueOf),
  ]);
  return [puzzle.title ? `${worded(puzzle.title)}, a ${size}` : `A ${size}`, ...clues].join("\n");
}
