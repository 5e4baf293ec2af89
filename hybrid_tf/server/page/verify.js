// The view that compares two photos, and shows what moved the verdict.
import { capitalised, counted, element, find, moveFocus, place, sentence } from "./dom.js";
import { call } from "./server.js";
import { Slot } from "./slot.js";
import { figures, grounds, headline } from "./verdict.js";

const FACE_SIZE = [160, 176];
const chosen = [0, 0];
const slots = ["A", "B"].map((letter, side) => {
  const onChange = (isNew) => choose(side, isNew ? 0 : chosen[side]);
  const onDrop = (files) => drop(files, slots[side]);
  return new Slot(`photo-${letter.toLowerCase()}`, `Photo ${letter}`, { onChange, onDrop });
});
let latest = 0;

find("#pair").append(...slots.map((slot) => slot.element));
find("#retry").onclick = compare;
compare();

export function drop(files, target = slots.find((slot) => !slot.photo) ?? slots[1]) {
  if (files.length > 1) slots.forEach((slot, side) => slot.take(files[side]));
  else if (files.length) target.take(files[0]);
}

function choose(side, picked) {
  chosen[side] = picked;
  const slot = slots[side];
  if (slot.photo?.faces?.length) {
    const { faces } = slot.photo;
    slot.showCards((number) => {
      const [{ flaw, weakness }, isPressed] = [faces[number], number === picked];
      const kind = (flaw ? "refused" : weakness ? "poor" : "") + (isPressed ? " chosen" : "");
      const words = [capitalised(weakness ?? (isPressed ? "chosen" : "choose"))];
      return { words, kind, isPressed, onPress: () => choose(side, number) };
    });
    const { flaw, weakness } = faces[picked];
    const face = faces.length > 1 ? `Face ${slot.order.indexOf(picked) + 1}` : "The face";
    const fault = flaw ? `${face} is ${flaw} to compare.` : weakness && `${face} is ${weakness} to be sure of.`;
    const others = faces.length > 1 ? `${counted(faces.length, "face")}; choose the one to compare.` : "";
    slot.say([fault, others].filter(Boolean).join(" "), !!flaw);
  }
  compare();
}

async function compare() {
  const turn = ++latest;
  if (slots.some((slot) => slot.source.isCameraOpen)) return say("Take the photo");
  const bad = slots.find(({ photo }, side) => photo?.error || photo?.faces?.[chosen[side]].flaw);
  if (bad) return say("No verdict", `${bad.title}: ${bad.part(".found").textContent}`);
  const missing = slots.filter((slot) => !slot.photo).length;
  if (missing) return say(missing > 1 ? "Add two photos" : "Add one more photo");
  say("Comparing…");
  if (!slots.every((slot) => slot.isReady)) return;
  const fields = slots.flatMap((slot, side) => [
    ["ab"[side], [slot.photo.file, slot.title]],
    [`face_${"ab"[side]}`, chosen[side]],
  ]);
  const answer = await call("POST", "verify", [...fields, ["explain", true]]);
  if (turn !== latest) return;
  if (answer.error) return say("No verdict", sentence(answer.error), "", answer.mayRetry);
  say(headline(answer), `${grounds(answer)} ${answer.reason ?? answer.explanation.strangers}`, answer.verdict);
  showScale(answer);
  showParts(answer);
}

function say(verdict, detail = "", className = "", mayRetry = false) {
  Object.assign(find("#verdict"), { textContent: verdict, className });
  find("#detail").textContent = detail;
  moveFocus(find("#retry"), find("#verdict"));
  find("#retry").hidden = !mayRetry;
  Object.assign(find("#why"), { hidden: !className, className });
}

function showScale(result) {
  find("#scale").ariaValueNow = result.probability;
  find("#probability").style.width = `${100 * result.probability}%`;
  find("#threshold").style.left = `${100 * result.threshold}%`;
  find("#threshold-label").textContent = `The line is the threshold, ${figures(result)[1]}`;
  find("#model").textContent = `Model: ${result.model}.`;
}

function showParts({ verdict, same, explanation: { pictures, parts, summary } }) {
  find("#parts").hidden = verdict === "unsure" || !parts[0].share;
  find("#parts h2").textContent = `Each part's share in the ${same ? "likeness" : "difference"}`;
  find("#summary").textContent = summary;
  const marks = () => parts.flatMap((part) => part.boxes.map((box) => mark(box, part.share / parts[0].share)));
  const faces = pictures.map((src, side) => element("img", { src, alt: `The compared face of ${slots[side].title}` }));
  find("#compared").replaceChildren(...faces.map((face) => element("figure", {}, face, ...marks())));
  // Rounding the running total, and not each share, makes them add up to 100.
  const upTo = (count) => Math.round(100 * parts.slice(0, count).reduce((sum, part) => sum + part.share, 0));
  const percents = parts.map((_, rank) => upTo(rank + 1) - upTo(rank)).sort((a, b) => b - a);
  find("#shares").replaceChildren(...parts.map(({ name }, rank) => share(name, percents[rank])));
}

function mark(box, strength) {
  const overlay = element("div", { className: "part" });
  overlay.style.setProperty("--strength", `${45 * strength}%`);
  return place(overlay, box, ...FACE_SIZE);
}

function share(name, percent) {
  const bar = element("i");
  bar.style.width = `${percent}%`;
  return element("li", {}, element("span", {}, capitalised(name)), element("span", {}, `${percent}%`), bar);
}
