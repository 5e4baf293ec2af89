// One of the two places for a photo: a dropped or chosen file, or the camera.

const SERVED_TYPES = ["image/jpeg", "image/png"];
const PREVIEW_SIDE = 900;

export class Photo {
  // The file to send, in base64, or null.
  base64 = null;
  #bitmap = null;
  #turn = 0;

  constructor(letter, onChange, onDrop) {
    this.element = document.querySelector("#photo").content.firstElementChild.cloneNode(true);
    this.onChange = onChange;
    const part = (selector) => this.element.querySelector(selector);
    [this.canvas, this.video, this.found, this.camera] = ["canvas", "video", ".found", ".camera"].map(part);
    this.element.id = `photo-${letter.toLowerCase()}`;
    part("h2").textContent = this.canvas.ariaLabel = `Photo ${letter}`;

    const input = part("input");
    part(".choose").onclick = () => input.click();
    input.onchange = () => {
      this.take(input.files[0]);
      input.value = "";
    };
    this.camera.onclick = () => (this.video.srcObject ? this.#shoot() : this.#startCamera());
    this.element.ondragover = () => this.element.classList.add("over");
    this.element.ondragleave = () => this.element.classList.remove("over");
    this.element.ondrop = (event) => {
      event.stopPropagation();
      event.preventDefault();
      this.element.classList.remove("over");
      onDrop([...event.dataTransfer.files], this);
    };
  }

  async take(file) {
    if (!file) return;
    const turn = ++this.#turn;
    this.#stopCamera();
    // What the browser cannot decode is sent as it is, and the server says what is wrong with it.
    const bitmap = await createImageBitmap(file).catch(() => null);
    const sent = bitmap && !SERVED_TYPES.includes(file.type) ? await asJpeg(bitmap) : file;
    const base64 = await asBase64(sent).catch(() => "");
    if (turn !== this.#turn) return;
    [this.#bitmap, this.base64] = [bitmap, base64];
    this.show();
    this.onChange();
  }

  show(count, box) {
    this.found.textContent = count > 1 ? `${count} faces; the marked one is compared` : count ? "1 face" : "";
    this.canvas.hidden = !this.#bitmap;
    if (!this.#bitmap) return;
    const { width, height } = this.#bitmap;
    const scale = PREVIEW_SIDE / Math.max(width, height);
    [this.canvas.width, this.canvas.height] = [width, height].map((side) => Math.ceil(side * scale));
    const context = this.canvas.getContext("2d");
    context.drawImage(this.#bitmap, 0, 0, width * scale, height * scale);
    if (!count) return;
    const [left, top, right, bottom] = box.map((edge) => edge * scale);
    Object.assign(context, { strokeStyle: "#ffd400", lineWidth: 8 });
    context.strokeRect(left, top, right - left, bottom - top);
  }

  async #startCamera() {
    try {
      this.video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user" } });
    } catch {
      this.found.textContent = "No camera. It needs your permission, and https or localhost.";
      return;
    }
    await this.video.play();
    this.video.hidden = false;
    this.camera.textContent = "Take the photo";
  }

  async #shoot() {
    this.take(await asJpeg(await createImageBitmap(this.video)));
  }

  #stopCamera() {
    this.video.srcObject?.getTracks().forEach((track) => track.stop());
    this.video.srcObject = null;
    this.video.hidden = true;
    this.camera.textContent = "Use the camera";
  }
}

function asJpeg(bitmap) {
  const canvas = new OffscreenCanvas(bitmap.width, bitmap.height);
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.98 });
}

function asBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = reject;
    reader.readAsDataURL(file);
  });
}
