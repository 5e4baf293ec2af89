// A camera that shows in one video element. It runs only while it can be seen.

let shots = 0;

export class Camera {
  #turn = 0;

  constructor(video) {
    this.video = video;
    for (const event of ["hashchange", "pagehide"]) addEventListener(event, () => this.onInterrupt?.());
  }

  // Resolves to whether it is now showing, and rejects where there is no camera.
  async start() {
    this.stop();
    const turn = this.#turn;
    const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user" } });
    if (turn !== this.#turn) {
      stream.getTracks().forEach((track) => track.stop());
      return false;
    }
    Object.assign(this.video, { srcObject: stream, hidden: false });
    await this.video.play().catch(() => {});
    return turn === this.#turn;
  }

  stop() {
    this.#turn++;
    this.video.srcObject?.getTracks().forEach((track) => track.stop());
    Object.assign(this.video, { srcObject: null, hidden: true });
  }

  async shoot() {
    const canvas = new OffscreenCanvas(this.video.videoWidth, this.video.videoHeight);
    canvas.getContext("2d").drawImage(this.video, 0, 0);
    return new File([await canvas.convertToBlob({ type: "image/jpeg", quality: 0.98 })], `camera-${++shots}.jpg`);
  }
}
