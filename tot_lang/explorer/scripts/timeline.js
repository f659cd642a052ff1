// The events so far, cut into frames, and the tree as it stood at the end of any frame.

import { Tree } from "./tree.js";

export class Timeline {
  tree = new Tree();
  #events = [];
  #openings = [0]; // Each frame's first event.
  #applied = 0;
  #held = null; // The frame on show, unless the newest is followed.

  get last() {
    return this.#openings.length - 1;
  }

  get length() {
    return this.#events.length;
  }

  get frame() {
    return this.#held ?? this.last;
  }

  get isPast() {
    return this.#held !== null;
  }

  get opening() {
    return this.#events[this.#openings[this.frame]];
  }

  add(event) {
    if (event.type === "entered" || event.type === "edited") this.#openings.push(this.#events.length);
    this.#events.push(event);
    if (!this.isPast) this.#foldTo(this.#events.length);
  }

  seek(frame) {
    this.#held = frame < this.last ? Math.max(0, frame) : null;
    this.#foldTo(this.#openings[this.frame + 1] ?? this.#events.length);
  }

  #foldTo(end) {
    if (end < this.#applied) [this.tree, this.#applied] = [new Tree(), 0];
    while (this.#applied < end) this.tree.apply(this.#events[this.#applied++]);
  }
}
