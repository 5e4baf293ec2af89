// A place for one photo, with a card for each of its faces.
import { copyOf, element, moveFocus, place, sentence, tell } from "./dom.js";
import { readPhoto } from "./photo.js";
import { Source } from "./source.js";

export class Slot {
  // As `readPhoto` gave it. It is empty while it is being read, and null before.
  photo = null;
  // The faces' numbers in `photo.faces`, from left to right.
  order = [];

  // `onChange` is told whether the photo is a new one.
  constructor(id, title, { onChange, onDrop }) {
    Object.assign(this, { element: Object.assign(copyOf("#slot"), { id }), title, onChange });
    this.part("h2").textContent = this.part("img").alt = title;
    this.part(".cards").ariaLabel = `Faces: ${title}`;
    for (const each of this.element.querySelectorAll("button")) each.ariaLabel = `${each.textContent}: ${title}`;
    const onCamera = () => {
      this.part(".shown").hidden = this.source.isCameraOpen;
      onChange(false);
    };
    this.source = new Source(title, this.element, { onFiles: ([file]) => this.take(file), onDrop, onCamera });
    this.element.append(this.source.element);
    this.part(".drop").onclick = this.source.choose;
    this.part(".again").onclick = () => this.take(this.photo.file);
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  get isReady() {
    return !this.source.isCameraOpen && this.photo?.faces?.length > 0;
  }

  async take(file) {
    this.source.closeCamera();
    const pending = {};
    this.#show(pending, "Reading…");
    const photo = await readPhoto(file);
    if (this.photo === pending) this.#show(photo, photo.error ? sentence(photo.error) : "");
  }

  #show(photo, message) {
    this.photo = photo;
    const { faces = [], preview, width, height, error, mayRetry } = photo;
    const centre = (number) => faces[number].box[0] + faces[number].box[2];
    this.order = [...faces.keys()].sort((a, b) => centre(a) - centre(b));
    if (preview) this.part("img").src = preview;
    this.part(".picture").style.setProperty("--ratio", width / height);
    for (const going of [".again", ".drop", ".cards"]) moveFocus(this.part(going), this.source);
    [this.part(".picture").hidden, this.part(".drop").hidden, this.part(".again").hidden] = [!preview, !!preview, !mayRetry];
    this.say(message, !!error);
    this.showCards(() => ({}));
    this.onChange(true);
  }

  say(message, isFault = false) {
    tell(this.part(".found"), isFault, message);
  }

  // `describe` gives a face's { words, kind, isPressed, action, onPress }, from its number.
  showCards(describe) {
    const [list, { faces, pictures, width, height }] = [this.part(".cards"), this.photo];
    const focused = [...list.children].findIndex((each) => each.contains(document.activeElement));
    const [boxes, cards] = [[], []];
    for (const [position, number] of this.order.entries()) {
      const { words = [], kind = "", isPressed = null, action, onPress } = describe(number);
      const label = () => element("b", {}, position + 1);
      const box = place(element("div", { className: `box ${kind}` }, label()), faces[number].box, width, height);
      const crop = element("img", { src: pictures[number], alt: "Face" });
      const card = element("button", { type: "button", className: `card ${kind}`, ariaPressed: isPressed }, crop, label());
      card.append(element("span", {}, ...words), ...(action ? [element("u", {}, action)] : []));
      card.onclick = onPress;
      card.onfocus = card.onpointerenter = () => box.classList.add("lit");
      card.onblur = card.onpointerleave = () => box.classList.remove("lit");
      boxes.push(box);
      cards.push(card);
    }
    this.part(".boxes").replaceChildren(...boxes);
    list.replaceChildren(...cards.map((card) => element("li", {}, card)));
    cards[focused]?.focus({ preventScroll: true });
    // A tap on the photo goes to the card of the nearest face, however small that is.
    this.part(".picture").onclick = ({ clientX, clientY }) => {
      const distances = boxes.map((box) => {
        const { x, y, width, height } = box.getBoundingClientRect();
        return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
      });
      const card = cards[distances.indexOf(Math.min(...distances))];
      card?.focus();
      if (card?.ariaPressed) card.click();
    };
  }
}
