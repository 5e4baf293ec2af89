// Small helpers for the document. Text is only ever set as text.

export const find = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Lays an element over the box [left, top, right, bottom] of a picture of this width and height.
export function place(overlay, [left, top, right, bottom], width, height) {
  const [x, y] = [width, height].map((side) => (pixels) => `${(100 * pixels) / side}%`);
  Object.assign(overlay.style, { left: x(left), top: y(top), width: x(right - left), height: y(bottom - top) });
  return overlay;
}

export const copyOf = (template) => find(template).content.firstElementChild.cloneNode(true);

// A name that is written from right to left must not turn the words around it.
export const isolated = (name) => element("bdi", {}, name);

export function button(label, onclick, ariaLabel = null) {
  return element("button", { type: "button", onclick, ariaLabel }, label);
}

// Replaces a message. It is red if it tells of a fault.
export function tell(place, isFault, ...words) {
  place.replaceChildren(...words);
  place.classList.toggle("fault", isFault);
}

// The focus would otherwise be lost with a control that is about to go.
export function moveFocus(from, to) {
  if (from.contains(document.activeElement)) to.focus();
}

export const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export const sentence = (text) => (/[.!?]$/.test(text) ? text : `${text}.`);

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
