// The view that compares two photos, and shows what moved the verdict.

import { element, find, place, sentence } from "./dom.js";
import { call } from "./server.js";
import { Slot } from "./slot.js";

const FACE_SIZE = [160, 176];
const HEADLINES = { same: "Same person", unsure: "Unsure", different: "Different people" };
const slots = ["A", "B"].map(
  (letter) =>
    new Slot(`photo-${letter.toLowerCase()}`, `Photo ${letter}`, { onChange: compare, onDrop: drop, picksFace: true }),
);
let latest = 0;

find("#pair").append(...slots.map((slot) => slot.element));
find("#retry").onclick = compare;
compare();

export function drop(files, target = slots.find((slot) => !slot.files.length) ?? slots[1]) {
  if (files.length > 1) slots.forEach((slot, index) => slot.take([files[index]]));
  else target.take(files);
}

async function compare() {
  const turn = ++latest;
  if (slots.some((slot) => slot.isCameraOpen)) return say("Take the photo");
  const bad = slots.find((slot) => slot.files.length && !slot.isReading && !slot.isReady);
  if (bad) return say("No verdict", `${bad.title}: ${bad.part(".found").textContent}`);
  const missing = slots.filter((slot) => !slot.files.length).length;
  if (missing) return say(missing > 1 ? "Add two photos" : "Add one more photo");
  say("Comparing…");
  if (!slots.every((slot) => slot.isReady)) return;

  const fields = slots.flatMap((slot, index) => [
    ["ab"[index], [slot.files[0], slot.title]],
    [`face_${"ab"[index]}`, slot.chosenFace],
  ]);
  const answer = await call("POST", "verify", [...fields, ["explain", true]]);
  if (turn !== latest) return;
  if (answer.error) return say("No verdict", sentence(answer.error), "", answer.mayRetry);
  const [probability, threshold] = apart(answer.probability, answer.threshold);
  const detail =
    `The probability of one person is ${probability}, which is ${answer.same ? "above" : "not above"} ` +
    `the threshold of ${threshold}. ${answer.reason ?? answer.explanation.strangers}`;
  say(HEADLINES[answer.verdict], detail, answer.verdict);
  find("#threshold-label").textContent = `The line is the threshold, ${threshold}`;
  explain(answer);
}

// With as many digits as it takes to tell the two apart.
function apart(a, b) {
  const digits = [3, 4, 5].find((count) => a.toFixed(count) !== b.toFixed(count) && a < 1 - 0.5 / 10 ** count) ?? 6;
  return [a, b].map((each) => String(Number(each.toFixed(digits))));
}

function say(verdict, detail = "", className = "", mayRetry = false) {
  Object.assign(find("#verdict"), { textContent: verdict, className });
  find("#detail").textContent = detail;
  find("#retry").hidden = !mayRetry;
  Object.assign(find("#why"), { hidden: !className, className });
}

function explain({ probability, threshold, model, explanation: { pictures, parts, summary } }) {
  find("#scale").ariaValueNow = probability;
  find("#probability").style.width = `${100 * probability}%`;
  find("#threshold").style.left = `${100 * threshold}%`;
  find("#summary").textContent = summary;
  find("#model").textContent = `The marks show each part's share in this verdict. Model: ${model}.`;
  const marks = () => parts.flatMap((part) => part.boxes.map((box) => mark(part, box, parts[0].share)));
  const figures = pictures.map((src, index) => {
    const face = element("img", { src, alt: `The compared face of ${slots[index].title}` });
    return element("figure", {}, face, ...marks());
  });
  find("#compared").replaceChildren(...figures);
}

function mark({ name, share }, box, highest) {
  const label = share >= 0.1 ? [element("span", {}, `${Math.round(100 * share)}%`)] : [];
  const overlay = element("div", { className: "part", title: name }, ...label);
  overlay.style.setProperty("--strength", `${(45 * share) / (highest || 1)}%`);
  return place(overlay, box, ...FACE_SIZE);
}
