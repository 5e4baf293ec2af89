// Where photos come from: the file chooser, a drop, or the camera.
import { Camera } from "./camera.js";
import { copyOf, moveFocus } from "./dom.js";

export class Source {
  isCameraOpen = false;

  // `area` is where a drop counts as this source's. `onCamera` is told when the camera opens or closes.
  constructor(title, area, { onFiles, onDrop = onFiles, onCamera, multiple = false }) {
    Object.assign(this, { element: copyOf("#source"), onCamera });
    if (multiple) this.part(".choose").textContent = "Choose files";
    for (const each of this.element.querySelectorAll("button")) each.ariaLabel = `${each.textContent}: ${title}`;
    const give = (to, files) => {
      if (!files.length) return;
      this.closeCamera();
      this.part(".no-camera").textContent = "";
      to([...files]);
    };

    this.camera = new Camera(this.part("video"));
    this.camera.onInterrupt = () => this.closeCamera();
    // These two appear where the camera's button was, and must not take the second half of a double click.
    this.part(".cancel").onclick = (event) => event.detail < 2 && this.closeCamera();
    this.part(".shoot").onclick = async (event) => {
      if (event.detail < 2 && event.target.ariaDisabled === "false") give(onFiles, [await this.camera.shoot()]);
    };
    this.part(".camera").onclick = (event) => event.detail < 2 && this.#openCamera();

    const input = Object.assign(this.part("input"), { multiple });
    this.part(".choose").onclick = this.choose = () => input.click();
    input.onchange = () => {
      give(onFiles, input.files);
      input.value = "";
    };
    area.ondragover = () => area.classList.add("over");
    area.ondragleave = () => area.classList.remove("over");
    area.ondrop = (event) => {
      event.stopPropagation();
      event.preventDefault();
      area.classList.remove("over");
      give(onDrop, event.dataTransfer.files);
    };
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  focus() {
    this.part(this.isCameraOpen ? ".shoot" : ".choose").focus();
  }

  async #openCamera() {
    [this.part(".shoot").ariaDisabled, this.part(".no-camera").textContent] = [true, ""];
    this.#show(true);
    try {
      if (await this.camera.start()) this.part(".shoot").ariaDisabled = false;
    } catch {
      this.#show(false);
      this.part(".no-camera").textContent = "No camera. It needs your permission, and https or localhost.";
    }
  }

  closeCamera() {
    if (!this.isCameraOpen) return;
    this.camera.stop();
    this.#show(false);
  }

  #show(isOpen) {
    this.isCameraOpen = isOpen;
    const sets = [[".camera", ".choose"], [".shoot", ".cancel"]].map((names) => names.map((name) => this.part(name)));
    const [hidden, shown] = isOpen ? sets : sets.reverse();
    for (const each of shown) each.hidden = false;
    moveFocus(this.element, shown[0]);
    for (const each of hidden) each.hidden = true;
    this.onCamera?.();
  }
}
