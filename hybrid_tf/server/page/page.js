// Shows the view that the address names, and hands it what is dropped anywhere on the page.

import { find } from "./dom.js";
import * as identify from "./identify.js";
import * as verify from "./verify.js";

const current = () => (location.hash === "#identify" ? "identify" : "verify");

function show() {
  for (const name of ["verify", "identify"]) {
    find(`#${name}-view`).hidden = name !== current();
    find(`nav a[href="#${name}"]`).ariaCurrent = name === current() ? "page" : null;
  }
  if (current() === "identify") identify.refresh();
}

addEventListener("hashchange", show);
// The gallery may have been changed elsewhere meanwhile.
document.onvisibilitychange = () => document.hidden || show();
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  ({ verify, identify })[current()].drop([...event.dataTransfer.files]);
};
show();
