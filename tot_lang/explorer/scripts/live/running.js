// The buttons that run, step and pause a live search.

import { byId } from "../dom.js";
import { request, sessionPath } from "./service.js";

const MORE_EXPANSIONS = 16;

export class RunControls {
  #explorer;
  #more;
  #summary = null;
  #isPausing = false;

  /** `allowed` is how many expansions the server grants at a time. */
  constructor(explorer, allowed) {
    this.#explorer = explorer;
    this.#more = Math.min(allowed, MORE_EXPANSIONS);
  }

  get isIdle() {
    return this.#summary !== null && this.#summary.state !== "running";
  }

  showState(state) {
    byId("state").textContent = byId("state").dataset.state = state;
  }

  /** With each new summary of the session. */
  show(summary) {
    this.#summary = summary;
    byId("trouble").textContent = summary.error ?? "";
    this.#draw();
    this.#explorer.changed();
  }

  #draw() {
    const { state, result, expansions, max_expansions: cap } = this.#summary;
    const [isRunning, isFinished] = [state === "running", state === "finished"];
    // Iterations are whole, so a wide search stops a little short of its cap.
    const isAtCap = !isFinished && (expansions >= cap || result?.stopped_by === "expansions");
    this.showState(isRunning && this.#isPausing ? "pausing" : state);
    byId("expansions").textContent = `${expansions} of ${cap} expansions`;

    const goOn = (action, body) => () => {
      this.#explorer.replay.go(Infinity);
      this.#post(action, body);
    };
    const more = { expansions: Math.min(cap, this.#more) };
    this.#offer("step", "Step", !isRunning && !isFinished && goOn("step", { expansions: 1 }));
    if (isRunning && this.#isPausing) this.#offer("run", "Stop now", () => this.#post("pause?now=true"));
    else if (isRunning) this.#offer("run", "Pause", () => this.#pause());
    else if (isAtCap) this.#offer("run", "Continue past the cap", goOn("run", more));
    else this.#offer("run", "Continue", !isFinished && goOn("run"));
  }

  // aria-disabled, because a disabled button would lose the keyboard's focus.
  #offer(button, label, onclick) {
    Object.assign(byId(button), {
      textContent: label,
      ariaDisabled: String(!onclick),
      onclick: onclick || null,
    });
  }

  async #pause() {
    this.#isPausing = true;
    this.#draw();
    const stopped = await this.#post("pause");
    this.#isPausing = false;
    if (!stopped) this.#draw();
  }

  #post(action, body) {
    return request("POST", `${sessionPath(this.#summary.session_id)}/${action}`, body).catch((refusal) => {
      byId("trouble").textContent = refusal.message;
    });
  }
}
