// A place for a photo: a dropped or chosen file, or the camera. The server draws it and finds its faces,
// because a browser cannot show every format, and ignores some orientations.

import { Camera } from "./camera.js";
import { element, find, place, sentence } from "./dom.js";
import { call } from "./server.js";

export class Slot {
  files = [];
  // The first file's faces, once the server has read it.
  detection = null;
  chosenFace = 0;
  isCameraOpen = false;
  isReading = false;
  #turn = 0;

  // With `picksFace`, the user chooses among several faces. With `multiple`, it takes several files.
  constructor(id, title, { onChange, onDrop, picksFace = false, multiple = false }) {
    this.element = find("#slot").content.firstElementChild.cloneNode(true);
    Object.assign(this, { title, onChange, picksFace, multiple });
    this.element.id = id;
    this.part("h2").textContent = this.part("img").alt = title;
    for (const button of this.element.querySelectorAll("button")) {
      button.ariaLabel = `${button.textContent}: ${title}`;
    }
    this.camera = new Camera(this.part("video"));
    this.camera.onInterrupt = () => this.#closeCamera();
    // Cancel appears where the camera's button was, and must not take the second half of a double click.
    this.part(".cancel").onclick = (event) => event.detail < 2 && this.#closeCamera();
    this.part(".camera").onclick = () => this.#openCamera();
    this.part(".shoot").onclick = async () => this.take([await this.camera.shoot()]);
    this.part(".again").onclick = () => this.take(this.files);

    const input = Object.assign(this.part("input"), { multiple });
    this.part(".choose").onclick = this.part(".drop").onclick = this.part("img").onclick = () => input.click();
    input.onchange = () => {
      this.take([...input.files]);
      input.value = "";
    };
    this.element.ondragover = () => this.element.classList.add("over");
    this.element.ondragleave = () => this.element.classList.remove("over");
    this.element.ondrop = (event) => {
      event.stopPropagation();
      event.preventDefault();
      this.element.classList.remove("over");
      (onDrop ?? ((files) => this.take(files)))([...event.dataTransfer.files], this);
    };
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  // Whether it shows a photo that has a face.
  get isReady() {
    return !this.isCameraOpen && this.detection?.faces.length > 0;
  }

  async take(files) {
    if (!files.length) return;
    this.clear();
    const turn = this.#turn;
    [this.files, this.isReading] = [this.multiple ? files : files.slice(0, 1), true];
    this.#changed("Reading…");
    const answer = await call("POST", "detect", [["photo", files[0]]]);
    if (turn !== this.#turn) return;
    [this.isReading, this.mayRetry] = [false, answer.mayRetry];
    if (answer.error) return this.#changed(sentence(answer.error), true);
    this.detection = answer;
    this.part("img").src = answer.preview;
    this.part(".picture").style.setProperty("--ratio", answer.width / answer.height);
    this.#showFaces();
  }

  clear() {
    this.#turn++;
    this.camera.stop();
    Object.assign(this, { files: [], detection: null, chosenFace: 0, isCameraOpen: false, isReading: false });
    this.mayRetry = false;
    this.#changed("");
  }

  // Lays one element over each face.
  mark(overlays) {
    const { faces, width, height } = this.detection;
    this.part(".boxes").replaceChildren(...overlays.map((each, at) => place(each, faces[at].box, width, height)));
  }

  #showFaces() {
    const { faces } = this.detection;
    const mayPick = this.picksFace && faces.length > 1;
    this.mark(faces.map((_, number) => (mayPick ? this.#faceButton(number) : element("div", { className: "box" }))));
    let found = faces.length === 1 ? "1 face" : `${faces.length} faces`;
    if (mayPick) found += "; click the one to compare";
    if (this.files.length > 1) found = `${this.files.length} photos`;
    const isFaceless = !faces.length && this.files.length === 1;
    this.#changed(isFaceless ? "No face found. Give a photo that shows a face clearly." : found, isFaceless);
  }

  #faceButton(number) {
    const ariaLabel = `Face ${number + 1}: ${this.title}`;
    const button = element("button", { type: "button", className: "box", ariaLabel });
    button.ariaPressed = number === this.chosenFace;
    button.onclick = () => {
      this.chosenFace = number;
      this.#showFaces();
      this.part(".boxes").children[number].focus();
    };
    return button;
  }

  async #openCamera() {
    this.isCameraOpen = this.part(".shoot").disabled = true;
    this.#changed();
    try {
      if (await this.camera.start()) this.part(".shoot").disabled = false;
    } catch {
      this.isCameraOpen = false;
      this.#changed("No camera. It needs your permission, and https or localhost.", true);
    }
  }

  #closeCamera() {
    if (!this.isCameraOpen) return;
    this.camera.stop();
    this.isCameraOpen = false;
    this.#changed();
  }

  #changed(message = null, isFault = false) {
    const [found, open] = [this.part(".found"), this.isCameraOpen];
    if (message !== null) Object.assign(found, { textContent: message }).classList.toggle("fault", isFault);
    found.classList.toggle("unseen", open);
    const shown = {
      ".picture": this.detection && !open,
      ".drop": !this.detection && !open,
      ".choose": !open,
      ".camera": !open,
      ".shoot": open,
      ".cancel": open,
      ".again": this.mayRetry && !open,
    };
    for (const [selector, isShown] of Object.entries(shown)) this.part(selector).hidden = !isShown;
    this.onChange?.();
  }
}
