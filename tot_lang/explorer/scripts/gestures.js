// Dragging, pinching and the wheel, as moves of the camera.

const LONGEST_TAP = 5; // In pixels moved.

export function watchGestures(surface, camera, { moved, tapped }) {
  const pointers = new Map();
  let travelled = 0;

  const placeOf = (event) => {
    const { left, top } = surface.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, placeOf(event));
    travelled = pointers.size > 1 ? Infinity : 0;
  });

  // On the window, since the card under a pointer may be redrawn in mid-drag.
  addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [[fromX, fromY], [x, y]] = [pointers.get(event.pointerId), placeOf(event)];
    pointers.set(event.pointerId, [x, y]);
    travelled += Math.hypot(x - fromX, y - fromY);
    if (travelled <= LONGEST_TAP) return;
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) {
      const apart = (pointX, pointY) => Math.max(1, Math.hypot(pointX - other[0], pointY - other[1]));
      camera.zoomBy(apart(x, y) / apart(fromX, fromY), (x + other[0]) / 2, (y + other[1]) / 2);
    }
    camera.pan((x - fromX) / pointers.size, (y - fromY) / pointers.size);
    moved();
  });

  addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travelled <= LONGEST_TAP) tapped(event.target, ...placeOf(event));
  });
  addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

  const onWheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 32;
    const [right, down] = [event.deltaX * pixels, event.deltaY * pixels];
    // A trackpad's pinch arrives as small turns of the wheel with Ctrl held.
    const turn = Math.max(-200, Math.min(200, event.ctrlKey ? down * 5 : down));
    if (Math.abs(right) > Math.abs(down)) camera.pan(-right, 0);
    else camera.zoomBy(Math.exp(-turn / 500), ...placeOf(event));
    moved();
  };
  surface.addEventListener("wheel", onWheel, { passive: false });
}
