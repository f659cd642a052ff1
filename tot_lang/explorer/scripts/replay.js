// The slider that replays the search phase by phase.

import { byId } from "./dom.js";

const FRAME_MILLISECONDS = 450;
const LONGEST_PLAY_MILLISECONDS = 60_000;

export class Replay {
  #explorer;
  #timer = null;

  constructor(explorer) {
    this.#explorer = explorer;
    byId("slider").oninput = (event) => this.go(event.target.valueAsNumber);
    byId("back").onclick = () => this.step(-1);
    byId("forward").onclick = () => this.step(1);
    byId("play").onclick = () => {
      if (this.#timer) this.#stop();
      else this.#play();
      explorer.changed();
    };
  }

  step(by) {
    this.go(this.#explorer.timeline.frame + by);
  }

  go(frame) {
    this.#stop();
    this.#explorer.drawing.camera.follows = true;
    this.#explorer.seek(frame);
  }

  draw() {
    const { frame, last, opening, isPast, tree } = this.#explorer.timeline;
    let name = opening.type === "entered" ? `iteration ${opening.iteration} · ${opening.phase}` : "start";
    if (opening.type === "edited") name = `your edit · ${opening.kind}`;
    else if (tree.finished && !isPast && frame > 0) name = "end";
    Object.assign(byId("slider"), { max: last, value: frame });
    byId("slider").setAttribute("aria-valuetext", name);
    byId("phase").textContent = name;
    byId("play").setAttribute("aria-pressed", this.#timer !== null);
  }

  #play() {
    const { timeline } = this.#explorer;
    const stride = Math.ceil((timeline.last * FRAME_MILLISECONDS) / LONGEST_PLAY_MILLISECONDS);
    this.go(timeline.isPast ? timeline.frame : 0);
    this.#timer = setInterval(() => {
      this.#explorer.seek(timeline.frame + stride);
      if (!timeline.isPast) this.#stop();
    }, FRAME_MILLISECONDS);
  }

  #stop() {
    clearInterval(this.#timer);
    this.#timer = null;
  }
}
