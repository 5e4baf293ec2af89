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

export const sentence = (text) => (/[.!?]$/.test(text) ? text : `${text}.`);
