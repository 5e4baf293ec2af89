// One enrolled person, opened: their photos, and what can be done about them.
import { button, copyOf, element, isolated, moveFocus, sentence, tell } from "./dom.js";
import { offerPerson } from "./enroll.js";
import { call, query, whom } from "./server.js";
import { Slot } from "./slot.js";
import { grounds, headline } from "./verdict.js";

export class Person {
  #slot = null;
  #isBusy = false;

  constructor({ person, id }) {
    Object.assign(this, { who: { person, id }, element: copyOf("#person") });
    this.part("input").value = person;
    this.part("form").onsubmit = (event) => {
      event.preventDefault();
      this.#rename(this.part("input").value.trim());
    };
    this.part(".add").onclick = () => offerPerson(this.who);
    this.part(".check").onclick = () => this.#offerCheck();
    this.part(".forget").onclick = () => {
      if (!confirm(`Erase ${this.who.person} from the gallery?`)) return;
      this.#change("DELETE", `people?${query(whom(this.who))}`);
    };
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  close() {
    this.#slot?.source.closeCamera();
    return null;
  }

  #say(isFault, ...words) {
    tell(this.part(".said"), isFault, ...words);
    if (isFault) this.part(".said").scrollIntoView({ block: "nearest" });
  }

  async listPhotos() {
    const { photos, error } = await call("GET", `photos?${query(whom(this.who))}`);
    if (error) return this.#say(true, sentence(error));
    const [list, ids] = [this.part(".photos"), photos.map((photo) => photo.id).join()];
    if (list.dataset.ids === ids) return;
    moveFocus(list, this.part(".said"));
    list.dataset.ids = ids;
    list.replaceChildren(...photos.map((photo) => this.#photo(photo, photos.length)));
  }

  #photo({ id, source, enrolled, quality, picture }, count) {
    const remove = async () => {
      const last = count === 1 ? ` It is the only one, so ${this.who.person} is forgotten too.` : "";
      if (!confirm(`Erase photo ${id}?${last}`)) return;
      if (await this.#change("DELETE", `photos?photo=${id}`)) this.#say(false, `Photo ${id} is erased.`);
    };
    const date = enrolled && new Date(enrolled).toLocaleDateString(undefined, { dateStyle: "medium" });
    const facts = [`Photo ${id}`, date, `quality ${quality.toFixed(2)}`, !picture && "no picture"].filter(Boolean);
    const text = element("div", {}, isolated(source), element("p", { className: "note" }, facts.join(" · ")));
    const image = element("img", picture ? { src: picture, alt: `The face of photo ${id}` } : { alt: "" });
    return element("li", {}, image, text, button("Erase", remove, `Erase photo ${id}`));
  }

  // Returns whether it was made. `onMade` runs before the list is read again.
  async #change(method, path, fields, onMade) {
    if (this.#isBusy) return false;
    this.#isBusy = true;
    this.#say(false, "Saving…");
    const { error, status } = await call(method, path, fields);
    this.#isBusy = false;
    this.#say(!!error, error ? sentence(error) : "");
    if (!error) onMade?.();
    if (!error || status === 404) dispatchEvent(new Event("gallerychange"));
    return !error;
  }

  async #rename(name) {
    const { people = [] } = await call("GET", `people?${query({ name })}`);
    const others = people.filter(({ person, id }) => person !== this.who.person || id !== this.who.id);
    const [other] = others.length === 1 ? others : others.filter(({ id }) => !id);
    const merge = !!other && confirm(`${other.person} is enrolled already. Merge ${this.who.person} into that person?`);
    // Namesakes need an id to be told apart.
    if (other && !merge && !this.who.id) return this.#say(false, "Nothing was changed.");
    const fields = [...whom(this.who), ["new_name", name], ["merge", merge], ...(merge && other.id ? [["into", other.id]] : [])];
    await this.#change("PATCH", "people", fields, () => {
      this.who = merge ? { person: other.person, id: other.id ?? this.who.id } : { person: name, id: this.who.id };
      this.#say(false, merge ? "Merged." : "Renamed.");
    });
  }

  #offerCheck() {
    if (!this.#slot) {
      const result = element("p", { className: "checked", role: "status" });
      this.#slot = new Slot("photo-check", "Photo to check", { onChange: () => this.#check(result) });
      this.element.append(this.#slot.element, result);
    }
    this.#slot.source.focus();
  }

  async #check(result) {
    const { photo, isReady } = this.#slot;
    tell(result, false, isReady ? "Comparing…" : "");
    if (!isReady) return;
    this.#slot.showCards((number) => (number ? {} : { words: ["Checked"], kind: "chosen" }));
    const answer = await call("POST", "people/verify", [...whom(this.who), ["photo", photo.file]]);
    if (photo !== this.#slot.photo) return;
    if (answer.error) return tell(result, true, sentence(answer.error));
    const verdict = element("strong", { className: answer.verdict }, `${headline(answer)}.`);
    tell(result, false, verdict, ` ${grounds(answer)} ${answer.reason ?? ""}`);
  }
}
