// The view that names the faces in a photo. It also holds the form to enroll, and the list of people.
import { capitalised, counted, element, find, isolated, moveFocus, sentence, tell } from "./dom.js";
import { offerFace } from "./enroll.js";
import { listPeople, showPerson } from "./people.js";
import { call } from "./server.js";
import { Slot } from "./slot.js";
import { figures } from "./verdict.js";

const probe = new Slot("photo-probe", "Photo to identify", { onChange: identify });
let latest = 0;

find("#probe").append(probe.element);
find("#identify-again").onclick = identify;
addEventListener("gallerychange", refresh);

export const drop = ([file]) => file && probe.take(file);

export function refresh() {
  listPeople();
  identify();
}

function say(text, isFault = false, mayRetry = false) {
  tell(find("#identified"), isFault, text);
  moveFocus(find("#identify-again"), find("#identified"));
  find("#identify-again").hidden = !mayRetry;
}

async function identify() {
  const turn = ++latest;
  if (!probe.isReady) return say("");
  say("Identifying…");
  const { faces, model, warning, error, mayRetry } = await call("POST", "identify", [["photo", probe.photo.file]]);
  if (turn !== latest) return;
  probe.showCards((number) => (error ? {} : card(faces[number], number)));
  if (error) return say(sentence(error), true, mayRetry);
  const [named, refused] = [(face) => face.person, (face) => face.flaw].map((test) => faces.filter(test).length);
  const counts = { named, unknown: faces.length - named - refused, "too poor to compare": refused };
  const told = Object.entries(counts).flatMap(([state, count]) => (count ? [`${count} ${state}`] : []));
  say(`${counted(faces.length, "face")}: ${told.join(", ")}. Model: ${model}. ${warning ?? ""}`);
}

function card(face, number) {
  const note = (text) => element("small", {}, text);
  if (face.flaw) return { words: [capitalised(face.flaw)], kind: "refused" };
  if (face.person) {
    const words = [isolated(face.person), note(figures(face)[0].replace("more than", ">"))];
    return { words, kind: "chosen", onPress: () => showPerson(face) };
  }
  const words = ["Unknown", ...(face.weakness ? [note(face.weakness)] : [])];
  const onPress = () => offerFace(probe.photo, number, probe.order.indexOf(number) + 1);
  return { words, kind: face.weakness ? "poor" : "", action: "Enroll", onPress };
}
