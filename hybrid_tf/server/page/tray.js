// The photos that wait to be enrolled, each with its own outcome. Only the user, or enrolling, takes one away.
import { button, capitalised, counted, element, find, isolated, moveFocus, sentence, tell } from "./dom.js";
import { readPhoto } from "./photo.js";
import { Source } from "./source.js";

export const entries = new Set();
export const source = new Source("Photos to enroll", find("#enrolling"), { onFiles: addFiles, multiple: true });
// One at a time, or many photos would fill the server's queue.
let reading = Promise.resolve();

find("#newcomer").append(source.element);

export class Entry {
  // "waiting", "unusable", "sent" or "done".
  state = "waiting";

  // With `face`, that face of the photo is meant.
  constructor(title, face = null) {
    for (const each of entries) if (each.state === "done") each.remove();
    find("#enrolled").textContent = "";
    Object.assign(this, { title, face, picture: element("img", { alt: "" }), said: element("p", { className: "note" }) });
    this.offer = element("div");
    this.remover = button("Remove", () => this.remove(), `Remove ${title}`);
    const text = element("div", {}, isolated(title), this.said, this.offer);
    find("#tray").append((this.element = element("li", {}, this.picture, text, this.remover)));
    entries.add(this);
  }

  remove() {
    moveFocus(this.element, source);
    this.element.remove();
    entries.delete(this);
  }

  // `offer` is a button, for what the user can do about it.
  report(state, isFault, words, offer = null) {
    this.state = this.element.className = state;
    tell(this.said, isFault, ...words);
    // Clearing an enrolled photo from the tray leaves it in the gallery.
    this.remover.textContent = state === "done" ? "Clear" : "Remove";
    this.remover.ariaLabel = `${this.remover.textContent} ${this.title}`;
    moveFocus(this.offer, this.remover);
    this.offer.replaceChildren(...(offer ? [offer] : []));
  }

  read(file) {
    this.report("waiting", false, ["Reading…"]);
    this.ready = reading = reading.then(async () => entries.has(this) && this.show(await readPhoto(file)));
  }

  show({ file, faces, pictures, preview, error, mayRetry }) {
    this.file = file;
    const meant = this.face ?? (faces?.length === 1 ? 0 : null);
    if (preview) this.picture.src = pictures[meant] ?? preview;
    const again = mayRetry ? button("Try again", () => this.read(file), `Try again: ${this.title}`) : null;
    if (error) return this.report("unusable", true, [capitalised(sentence(error.replace(`${this.title}: `, "")))], again);
    const { flaw, weakness } = faces[meant] ?? {};
    if (flaw) return this.report("unusable", true, [`The face is ${flaw}. Give a clearer photo.`]);
    const several = `${counted(faces.length, "face")}. The one that matches their other photos will be taken.`;
    this.report("waiting", false, [meant === null ? several : weakness ? `Ready, but the face is ${weakness}.` : "Ready."]);
  }
}

function addFiles(files) {
  for (const file of files) new Entry(file.name).read(file);
}
