// One of the two places for a photo: a dropped or chosen file, or the camera.

const PREVIEW_SIDE = 900;

export class Photo {
  // The file to send, in base64, or null.
  base64 = null;
  #preview = null;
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
    // The server says what is wrong with a file that has no preview.
    const [preview, base64] = await Promise.all([previewOf(file).catch(() => null), asBase64(file).catch(() => "")]);
    if (turn !== this.#turn) return;
    [this.#preview, this.base64] = [preview, base64];
    this.show();
    this.onChange();
  }

  show(count, box) {
    this.found.textContent = count > 1 ? `${count} faces; the marked one is compared` : count ? "1 face" : "";
    this.canvas.hidden = !this.#preview;
    if (!this.#preview) return;
    const { bitmap, photoWidth } = this.#preview;
    const { width, height } = bitmap;
    const scale = PREVIEW_SIDE / Math.max(width, height);
    [this.canvas.width, this.canvas.height] = [width, height].map((side) => Math.ceil(side * scale));
    const context = this.canvas.getContext("2d");
    context.drawImage(bitmap, 0, 0, width * scale, height * scale);
    if (!count) return;
    const [left, top, right, bottom] = box.map((edge) => (edge * width * scale) / photoWidth);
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

// The server draws it: a browser cannot show every format, and ignores some orientations.
async function previewOf(file) {
  const response = await fetch("preview", { method: "POST", body: file });
  const bitmap = await createImageBitmap(await response.blob());
  return { bitmap, photoWidth: Number(response.headers.get("Photo-Width")) };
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
