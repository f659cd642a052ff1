// Elements are only ever built from here, and strings become text nodes: nothing is parsed as markup.

export const byId = (id) => document.getElementById(id);

const isShown = (value) => value != null && value !== false && value !== "";

/** make("button.primary", {onclick, title}, ...children). Empty children and attributes are left out. */
export function make(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else if (isShown(value)) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (isShown(child)) element.append(child);
  return element;
}

const drawnFrom = new WeakMap();

/** Rebuilds an element only when its key changes, so that a growing tree does not disturb a reader. */
export function update(element, key, build) {
  if (drawnFrom.get(element) === key) return;
  drawnFrom.set(element, key);
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  const opened = new Set(
    [...element.querySelectorAll("details[open] > summary")].map((one) => one.dataset.key),
  );
  fill(element, build());
  for (const one of element.querySelectorAll("[data-key]")) {
    if (opened.has(one.dataset.key)) one.parentElement.open = true;
    if (one.dataset.key === focused) one.focus({ preventScroll: true });
  }
}

/** A function that runs `work` once before the next frame, however often it is called. */
export function oncePerFrame(work) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      work();
    });
  };
}
