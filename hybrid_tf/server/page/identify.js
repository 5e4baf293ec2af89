// The view that enrolls people, lists and forgets them, and names the faces in a photo.

import { element, find, sentence } from "./dom.js";
import { call } from "./server.js";
import { Slot } from "./slot.js";

const probe = new Slot("photo-probe", "Photo to identify", { onChange: identify });
const newcomer = new Slot("photo-enroll", "Photos to enroll", { multiple: true });
const isolated = (name) => element("bdi", {}, name);
let latest = 0;

find("#probe").append(probe.element);
find("#newcomer").append(newcomer.element);
find("#enroll").onsubmit = enroll;
find("#reload").onclick = listPeople;
find("#identify-again").onclick = identify;

export const drop = (files) => probe.take(files);

export async function listPeople() {
  const { people, error, status, mayRetry } = await call("GET", "people");
  const absent = "This server has no gallery. Start it with: hybrid-tf serve --gallery club.db";
  find("#gallery-status").textContent = status === 404 ? absent : error ? sentence(error) : "";
  find("#reload").hidden = !mayRetry;
  if (error) return;
  find("#gallery").hidden = false;
  find("#people").replaceChildren(...(people.length ? people.map(row) : [element("li", {}, "Nobody yet.")]));
}

function row({ person, photos }) {
  const button = element("button", { type: "button", ariaLabel: `Forget ${person}` }, "Forget");
  button.onclick = async () => {
    if (!confirm(`Erase ${person} from the gallery?`)) return;
    const { error } = await call("DELETE", `people?${new URLSearchParams({ name: person })}`);
    await changed();
    if (error) find("#gallery-status").textContent = sentence(error);
  };
  const count = element("span", { className: "note" }, photos === 1 ? "1 photo" : `${photos} photos`);
  return element("li", {}, isolated(person), count, button);
}

const changed = () => Promise.all([listPeople(), identify()]);

async function enroll(event) {
  event.preventDefault();
  const report = (...lines) => find("#enrolled").replaceChildren(...lines.map((line) => element("li", {}, line)));
  if (newcomer.isCameraOpen || !newcomer.files.length) return report("Add a photo first.");
  report("Enrolling…");
  const photos = newcomer.files.map((file) => ["photos", file]);
  const answer = await call("POST", "people", [["name", find("#name").value], ...photos]);
  if (answer.error) return report(sentence(answer.error));
  report(...answer.photos.map(outcome));
  newcomer.clear();
  await changed();
}

function outcome({ photo, person, status, reason, resembles }) {
  if (reason) return `${photo} was rejected: ${sentence(reason)}`;
  return `${photo} is ${status} as ${person}${resembles ? `, but looks more like ${resembles}` : ""}.`;
}

async function identify() {
  const turn = ++latest;
  const say = (text, mayRetry = false) => {
    find("#identified").textContent = text;
    find("#identify-again").hidden = !mayRetry;
  };
  if (!probe.isReady) return say("");
  say("Identifying…");
  const { faces, model, warning, error, mayRetry } = await call("POST", "identify", [["photo", probe.files[0]]]);
  if (turn !== latest) return;
  if (error) {
    probe.mark([]);
    return say(sentence(error), mayRetry);
  }
  const label = ({ person, flaw }) => person ?? (flaw ? `Unknown (${flaw})` : "Unknown");
  const box = (face) => element("div", { className: face.person ? "box" : "box unknown" }, isolated(label(face)));
  probe.mark(faces.map(box));
  const told = faces.map((face) => label(face) + (face.person ? ` (probability ${face.probability.toFixed(4)})` : ""));
  say(`${told.join(", ")}. Model: ${model}. ${warning ?? ""}`);
}
