// A run's tree, folded from its events, as tot_lang/tree.py does it.

const UNSAFE_NUMBER = /[:,[](?:-?\d{16,}|-?Infinity|NaN)[,}\]]/;
const STRING_OR_UNSAFE_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<=[:,[])(?:-?\d{16,}|-?Infinity|NaN)(?=[,}\]])/g;

/** One line of the log. Numbers that JavaScript would round or refuse are kept as text. */
export function parseEvent(line) {
  if (!UNSAFE_NUMBER.test(line)) return JSON.parse(line);
  return JSON.parse(
    line.replace(STRING_OR_UNSAFE_NUMBER, (found) => (found[0] === '"' ? found : `"${found}"`)),
  );
}

/** The nodes from the root down to this one. */
export function lineTo(node) {
  const line = [];
  for (; node; node = node.parent) line.push(node);
  return line.reverse();
}

/** A node and all below it, each before its children. */
export function walk(top, goesInto = () => true) {
  const found = [];
  for (const stack = top ? [top] : []; stack.length;) {
    const node = stack.pop();
    found.push(node);
    if (goesInto(node)) for (let at = node.children.length; at--;) stack.push(node.children[at]);
  }
  return found;
}

const UNGRADED = 0.5;
const bestFirst = (a, b) => (b.score ?? UNGRADED) - (a.score ?? UNGRADED) || b.depth - a.depth;
const isProved = (node) => node.answered.status !== "unverified";

// Shared by all trees, so that a node folded anew by the replay never looks unchanged.
let lastVersion = 0;

export class Tree {
  nodes = new Map();
  root = null;
  started = null;
  planned = null;
  finished = null;
  phase = null;
  model = "";
  notices = [];
  calls = [];
  tokens = 0;
  seconds = 0;

  constructor(events = []) {
    for (const event of events) this.apply(event);
  }

  /** Where the bold path ends: at the answer, or without one, at the end of the best line. */
  get chosen() {
    return this.finished ? this.nodes.get(this.finished.node) : this.candidates()[0];
  }

  frontier() {
    const isOpen = (node) => node.stage === "evaluated" && node.kind !== "conclusion";
    return walk(this.root, (node) => !node.inSubTree)
      .filter((node) => !node.inSubTree && isOpen(node))
      .sort(bestFirst);
  }

  candidates() {
    const answers = walk(this.root).filter((node) => node.answered);
    return answers.sort((a, b) => isProved(b) - isProved(a) || bestFirst(a, b));
  }

  promptOf(call) {
    if (!call.shared) return call.prompt;
    // Python counts code points, where JavaScript counts UTF-16 units.
    return [...this.started.prompt].slice(0, call.shared).join("") + call.prompt;
  }

  apply(event) {
    const node = this.nodes.get(event.node);
    if (node) node.version = ++lastVersion;
    switch (event.type) {
      case "started":
        this.started = event;
        this.model = event.model;
        break;
      case "resumed":
        this.#withdrawLastResort();
        this.finished = this.phase = null;
        this.model = event.model;
        break;
      case "planned":
        this.planned = event;
        break;
      case "entered":
        this.phase = event;
        break;
      case "proposed":
        this.#add(event);
        break;
      case "called":
        node?.calls.push(event);
        this.calls.push(event);
        this.tokens += event.requested;
        break;
      case "computed":
        node?.computed.set(event.key, event);
        break;
      case "judged":
        node.judgements.set(event.criterion, event);
        break;
      case "settled":
        Object.assign(node, { stage: event.stage, score: event.score, reason: event.reason });
        Object.assign(node, { sameAs: event.same_as, answered: null });
        break;
      case "answered":
        Object.assign(node, { stage: "final", score: event.score, answered: event });
        break;
      case "visited":
        for (const above of lineTo(node).slice(-1 - node.level)) {
          above.visits += 1;
          above.rewards += event.reward;
          above.version = ++lastVersion;
        }
        break;
      case "edited":
      case "reviewed":
        node?.edits.push(event);
        break;
      case "noticed":
        this.notices.push(event.text);
        break;
      case "finished":
        this.finished = event;
        this.phase = null;
        this.seconds += event.seconds;
    }
  }

  // An answer that stood on a thought held only for as long as the search had stopped.
  #withdrawLastResort() {
    const node = this.nodes.get(this.finished?.node);
    if (!node?.answered || node.kind === "conclusion") return;
    Object.assign(node, {
      answered: null,
      stage: node.children.length ? "expanded" : "evaluated",
      version: ++lastVersion,
    });
  }

  #add({ node: id, parent: parentId, kind, text, state, likelihood, action, line, revises, thinking }) {
    const parent = this.nodes.get(parentId) ?? null;
    const node = {
      id,
      parent,
      kind,
      text,
      state,
      likelihood,
      action,
      line,
      revises,
      thinking,
      depth: parent ? parent.depth + 1 : 0,
      // A sub-tree hangs from the node whose step ran it. Its levels count from its own root.
      level: kind === "root" || !parent ? 0 : parent.level + 1,
      inSubTree: Boolean(parent && (kind === "root" || parent.inSubTree)),
      isOwn: Boolean(parent?.edits.some((edit) => edit.kind === "thought" && edit.text === text)),
      stage: "proposed",
      version: ++lastVersion,
      callsBefore: this.calls.length,
      visits: 0,
      rewards: 0,
      judgements: new Map(),
      calls: [],
      computed: new Map(),
      edits: [],
      children: [],
    };
    if (!parent) this.root = node;
    // A run resumed under other limits may put another node at a path that it had used.
    else if (this.nodes.has(id)) parent.children = [...parent.children.filter((one) => one.id !== id), node];
    else parent.children.push(node);
    this.nodes.set(id, node);
  }
}
