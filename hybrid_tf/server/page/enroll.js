// The form that enrolls the tray's photos under one name.
import { button, capitalised, counted, find, isolated, sentence, tell } from "./dom.js";
import { call, query, whom } from "./server.js";
import { Entry, entries, source } from "./tray.js";

// Well below what the server takes in one request.
const [BATCH_BYTES, BATCH_PHOTOS] = [32 << 20, 32];
const [name, id, submit, known] = ["#name", "#id", "#enroll button", "#known"].map(find);
const typed = () => ({ person: name.value.trim(), id: id.value.trim() });
const say = (isFault, ...words) => tell(find("#enrolled"), isFault, ...words);
// Whom the form has said to be enrolled already.
let announced = null;
let isBusy = false;

name.oninput = id.oninput = () => {
  say(false);
  announce();
};
addEventListener("gallerychange", announce);
// By then the first click may have emptied the form.
submit.onclick = (event) => event.detail < 2;
find("#enroll").onsubmit = (event) => {
  event.preventDefault();
  alone(enroll);
};

export function offerFace(photo, face, position) {
  const isOffered = [...entries].some((x) => x.file === photo.file && x.face === face && x.state !== "done");
  if (!isOffered) new Entry(`Face ${position} of ${photo.file.name}`, face).show(photo);
  name.focus();
}

export function offerPerson(person) {
  [name.value, id.value] = [person.person, person.id ?? ""];
  announce();
  source.focus();
}

async function alone(work) {
  if (isBusy) return;
  submit.ariaDisabled = isBusy = true;
  await work().finally(() => (submit.ariaDisabled = isBusy = false));
}

// Returns who has the typed name or id, as text.
async function announce() {
  const asked = typed();
  const { people = [] } = asked.person ? await call("GET", `people?${query(whom(asked))}`) : {};
  const found = people.length ? JSON.stringify(people.map(whom)) : null;
  if (JSON.stringify(asked) !== JSON.stringify(typed())) return found;
  [announced, known.hidden, submit.textContent] = [found, !found, found ? "Add to this person" : "Enroll"];
  if (people.length > 1) known.textContent = `${people.length} people have this name. Give the id of one, or a new id.`;
  else if (found) {
    const [{ person, photos }] = people;
    known.replaceChildren(isolated(person), ` is enrolled already, with ${counted(photos, "photo")}. These will be added.`);
  }
  return found;
}

async function enroll() {
  const [person, wasAnnounced, chosen] = [typed(), announced, [...entries]];
  const found = await announce();
  if (found && found !== wasAnnounced) return say(false, "Press again to add the photos, or change the name.");
  await Promise.all(chosen.map((entry) => entry.ready));
  const waiting = chosen.filter((entry) => entries.has(entry) && entry.state === "waiting");
  if (!waiting.length) return say(true, "Add a photo that shows a face first.");
  if ((await send(waiting, person, false)) && typed().person === person.person) {
    name.value = id.value = "";
    announce();
  }
}

// The server checks photos that come together against each other. A picked face goes alone, and first.
function batches(waiting) {
  const [picked, whole] = [true, false].map((isPicked) => waiting.filter((x) => (x.face !== null) === isPicked));
  const groups = [];
  for (const entry of whole) {
    const last = groups.at(-1);
    const fits = last?.length < BATCH_PHOTOS && last.reduce((sum, x) => sum + x.file.size, entry.file.size) < BATCH_BYTES;
    if (fits) last.push(entry);
    else groups.push([entry]);
  }
  return [...picked.map((entry) => [entry]), ...groups];
}

// Returns how many of the photos are now in the gallery.
async function send(waiting, person, force) {
  say(false, "Enrolling…");
  for (const entry of waiting) entry.report("sent", false, ["Enrolling…"]);
  for (const batch of batches(waiting)) {
    const picked = batch[0].face === null ? [] : [["face", batch[0].face]];
    const files = batch.map((entry) => ["photos", entry.file]);
    const { photos, error } = await call("POST", "people", [...whom(person), ["force", force], ...picked, ...files]);
    for (const [at, entry] of batch.entries()) {
      if (photos) report(entry, photos[at]);
      else entry.report("waiting", true, [capitalised(sentence(error))]);
    }
  }
  const done = waiting.filter((entry) => entry.state === "done").length;
  say(!done, `${done} of ${counted(waiting.length, "photo")} enrolled as `, isolated(person.person), ".");
  if (done) dispatchEvent(new Event("gallerychange"));
  return done;
}

function report(entry, outcome) {
  const { person, status, reason, resembles, weakness, can_force } = outcome;
  if (reason) {
    const force = () => alone(() => send([entry], outcome, true));
    const offer = can_force ? button("Enroll anyway", force, `Enroll anyway: ${entry.title}`) : null;
    const why = sentence(reason.replace(", or enroll it with force", ""));
    return entry.report("waiting", true, ["Not enrolled as ", isolated(person), `: ${why}`], offer);
  }
  const warning = resembles ? [", but looks more like ", isolated(resembles)] : weakness ? [`, but the face is ${weakness}`] : [];
  entry.report("done", !!resembles, [`${capitalised(status)} as `, isolated(person), ...warning, "."]);
}
