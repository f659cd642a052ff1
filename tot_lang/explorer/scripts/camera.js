// Which part of the drawing is in view.

/** Below this zoom, text cannot be read, and cards are drawn as plain bars. */
export const READABLE = 0.42;
const COMFORTABLE = 0.7;
const ROOMY = 0.9;
const CLOSEST = 2.5;
const MARGIN = { side: 32, top: 60, bottom: 48 };

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Camera {
  x = 0; // The point of the drawing that is in the middle.
  y = 0;
  zoom = 1;
  width = 1;
  height = 1;
  bounds = { left: 0, right: 1, top: 0, bottom: 1 };
  /** It keeps the tree in view by itself, until the reader pans or zooms. */
  follows = true;

  /** A big tree is far taller than wide, so zooming out stops narrowing it once its width fits. */
  get zoomX() {
    return Math.max(this.zoom, Math.min(READABLE, this.#fitting().across));
  }

  get view() {
    const [left, top] = this.pointAt(0, 0);
    const [right, bottom] = this.pointAt(this.width, this.height);
    return { left, top, right, bottom };
  }

  pointAt(screenX, screenY) {
    return [
      this.x + (screenX - this.width / 2) / this.zoomX,
      this.y + (screenY - this.height / 2) / this.zoom,
    ];
  }

  pan(right, down) {
    this.follows = false;
    this.x = clamp(this.x - right / this.zoomX, ...this.#reach("left", "right", this.width / this.zoomX));
    this.y = clamp(this.y - down / this.zoom, ...this.#reach("top", "bottom", this.height / this.zoom));
  }

  zoomBy(factor, screenX = this.width / 2, screenY = this.height / 2) {
    this.follows = false;
    const { across, down } = this.#fitting();
    const [x, y] = this.pointAt(screenX, screenY);
    this.zoom = clamp(this.zoom * factor, Math.min(across, down, READABLE) * 0.8, CLOSEST);
    const [movedX, movedY] = this.pointAt(screenX, screenY);
    this.x += x - movedX;
    this.y += y - movedY;
  }

  fit(least = 0) {
    const { across, down } = this.#fitting();
    this.zoom = clamp(Math.min(across, down), least, 1.1);
    this.x = (this.bounds.left + this.bounds.right) / 2;
    this.y = (this.bounds.top + this.bounds.bottom + (MARGIN.bottom - MARGIN.top) / this.zoom) / 2;
  }

  /** The whole tree if it can be read so, and otherwise as much of it as fits around one box. */
  frame(box) {
    const { across, down } = this.#fitting();
    this.fit(down < COMFORTABLE ? clamp(across, COMFORTABLE, ROOMY) : COMFORTABLE);
    const { left, right, top, bottom } = this.bounds;
    const reachX = Math.max(0, (right - left) / 2 - (this.width / 2 - MARGIN.side) / this.zoom);
    const reachY = Math.max(0, (bottom - top - (this.height - MARGIN.top - MARGIN.bottom) / this.zoom) / 2);
    this.x = clamp(box.x + box.width / 2, this.x - reachX, this.x + reachX);
    this.y = clamp(box.y, this.y - reachY, this.y + reachY);
  }

  /** Moves as little as shows the box, close enough to read. */
  show(box) {
    if (this.zoom < READABLE) Object.assign(this, { zoom: 1, x: box.x, y: box.y });
    const reachX = Math.max(0, (this.width / 2 - MARGIN.side) / this.zoom - box.width / 2);
    const reachY = Math.max(0, (this.height / 2 - MARGIN.bottom) / this.zoom - box.height / 2);
    this.x = clamp(this.x, box.x + box.width / 2 - reachX, box.x + box.width / 2 + reachX);
    this.y = clamp(this.y, box.y - reachY, box.y + reachY);
  }

  #fitting() {
    const { left, right, top, bottom } = this.bounds;
    return {
      across: Math.max(1, this.width - 2 * MARGIN.side) / (right - left),
      down: Math.max(1, this.height - MARGIN.top - MARGIN.bottom) / (bottom - top),
    };
  }

  // Some of the tree's extent always stays in view.
  #reach(near, far, seen) {
    return [this.bounds[near] - seen * 0.45, this.bounds[far] + seen * 0.45];
  }
}
