// Sends the two photos to the `explain` signature, and shows its answer.

import { Photo } from "./photo.js";

const find = (selector) => document.querySelector(selector);
const signed = (value) => `${value < 0 ? "" : "+"}${value.toFixed(2)}`;
const photos = ["A", "B"].map((letter) => new Photo(letter, compare, drop));
let latest = 0;

find("#photos").append(...photos.map((photo) => photo.element));
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  drop([...event.dataTransfer.files], photos.find((photo) => photo.base64 === null) ?? photos[1]);
};

function drop(files, target) {
  if (files.length > 1) photos.forEach((photo, index) => photo.take(files[index]));
  else target.take(files[0]);
}

async function compare() {
  if (photos.some((photo) => photo.base64 === null)) return say("Add one more photo");
  const turn = ++latest;
  say("Comparing…");
  const answer = await ask();
  if (turn !== latest) return;
  if (answer.error) return say("No verdict", `${answer.error}.`);

  const [pair] = answer.predictions;
  photos.forEach((photo, index) => photo.show(pair.face_counts[index], pair.boxes[index]));
  if (pair.status !== "ok") {
    return say("No verdict", `${pair.status.replace(/^image_(.)/, (_, x) => `Photo ${x.toUpperCase()}`)}.`);
  }
  const detail = `The probability of one person is ${pair.probability.toFixed(3)}.`;
  say(pair.same ? "Same person" : "Different people", detail, pair.same ? "same" : "different");
  showVotes(pair);
}

async function ask() {
  const [image_a, image_b] = photos.map((photo) => ({ b64: photo.base64 }));
  const body = JSON.stringify({ signature_name: "explain", instances: [{ image_a, image_b }] });
  try {
    return await (await fetch("v1/models/hybrid_tf:predict", { method: "POST", body })).json();
  } catch {
    return { error: "The server did not answer; check that it is running" };
  }
}

function say(verdict, detail = "", className = "") {
  Object.assign(find("#verdict"), { textContent: verdict, className });
  find("#detail").textContent = detail;
  find("#why").hidden = true;
}

function showVotes({ region_names: names, region_votes: votes, identity }) {
  const parts = names.map((name) => name.match(/^(.+)_([^_]+_[^_]+)$/).slice(1));
  const [places, kinds] = [0, 1].map((index) => [...new Set(parts.map((part) => part[index]))]);
  const heading = (name) => cell("th", name.replace("_", " "));
  const vote = (name) => (names.includes(name) ? voteCell(votes[names.indexOf(name)]) : cell("td", ""));

  find("thead").replaceChildren(row([cell("th", ""), ...kinds.map(heading)]));
  find("tbody").replaceChildren(
    ...places.map((place) => row([heading(place), ...kinds.map((kind) => vote(`${place}_${kind}`))])),
  );
  const agreeing = votes.filter((value) => value > 0).length;
  find("caption").textContent = `${agreeing} of ${votes.length} regions vote “same” (+1), not “different” (-1)`;
  find("table").hidden = !votes.length;
  find("#identity").textContent = identity.length
    ? `The identity signal, which also goes into the verdict, is ${signed(identity[0])}. ` +
      "Above zero it speaks for “same”."
    : "";
  find("#why").hidden = false;
}

function voteCell(value) {
  const element = cell("td", signed(value));
  element.className = value > 0 ? "same" : "different";
  element.style.setProperty("--strength", `${Math.abs(value) * 50}%`);
  return element;
}

function cell(tag, textContent) {
  return Object.assign(document.createElement(tag), { textContent });
}

function row(cells) {
  const element = document.createElement("tr");
  element.append(...cells);
  return element;
}
