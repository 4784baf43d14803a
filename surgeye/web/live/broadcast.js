// Sends a camera or a shared screen to a live case. It carries on while the user looks at other views.

import { casePath, request, sleep } from "../lib/api.js";
import { notice } from "../lib/feedback.js";

const FORMATS = ["video/webm;codecs=vp8", "video/webm", "video/mp4"];
const PART_MILLISECONDS = 500;
/** A backlog goes in parts of about this size. */
const PART_BYTES = 4 * 2 ** 20;
const PICTURE = { width: { ideal: 1920 }, height: { ideal: 1080 }, frameRate: { ideal: 25, max: 30 } };

/** By the id of its case, each broadcast of this tab. */
export const broadcasts = new Map();
addEventListener("beforeunload", (event) => broadcasts.size && event.preventDefault());

/** A "screen" or a "camera", and never any sound. */
export async function capture(kind, deviceId) {
  const devices = navigator.mediaDevices;
  if (!devices) throw new Error("Browsers share a camera or a screen only with localhost, or over HTTPS.");
  if (kind === "screen" && !devices.getDisplayMedia) throw new Error("This browser cannot share its screen.");
  const video = { ...PICTURE, ...(deviceId && { deviceId: { exact: deviceId } }) };
  try {
    return await (kind === "screen" ? devices.getDisplayMedia({ video }) : devices.getUserMedia({ video }));
  } catch (error) {
    const why = {
      NotAllowedError: `The browser was not allowed to use the ${kind}.`,
      NotFoundError: `No ${kind} was found.`,
      NotReadableError: `The ${kind} cannot be opened. Another program may be using it.`,
    };
    throw new Error(why[error.name] ?? error.message);
  }
}

export const release = (media) => media?.getTracks().forEach((track) => track.stop());

export class Broadcast {
  #waiting = [];
  #recorder;
  #isRecording = true;
  #wake = () => {};

  /** It begins a take at `start` seconds, with the part of this `number`. */
  constructor(id, media, { number = 0, start = 0 } = {}) {
    Object.assign(this, { id, media });
    const mimeType = FORMATS.find((format) => MediaRecorder.isTypeSupported(format));
    const options = { mimeType, videoBitsPerSecond: 5e6, videoKeyFrameIntervalDuration: 2000 };
    this.#recorder = new MediaRecorder(media, options);
    this.#recorder.ondataavailable = ({ data }) => (data.size && this.#waiting.push(data), this.#wake());
    this.#recorder.onstop = () => ((this.#isRecording = false), this.#wake()); // Also when the camera is unplugged.
    this.#recorder.start(PART_MILLISECONDS);
    broadcasts.set(id, this);
    this.delivered = this.#deliver(number, start)
      .catch((error) => notice(id, `This tab has stopped sending. ${error.message}`, { failed: true }))
      .finally(() => (this.#halt(), broadcasts.delete(id)));
  }

  /** Resolves once the server has all the footage. */
  stop() {
    this.#halt();
    return this.delivered;
  }

  #halt() {
    if (this.#recorder.state !== "inactive") this.#recorder.stop();
    release(this.media);
  }

  async #deliver(number, start) {
    for (let query = `?start=${start}`; this.#isRecording || this.#waiting.length;) {
      if (this.#waiting.length) {
        await this.#persist(`/parts/${number++}${query}`, { method: "PUT", body: this.#nextPart() });
        query = "";
      } else if (!(await Promise.race([new Promise((resolve) => (this.#wake = () => resolve(true))), sleep(20)]))) {
        await this.#persist("/hold", { method: "POST" }); // A screen on which nothing moves gives no frames.
      }
    }
  }

  #nextPart() {
    let size = 0;
    const count = this.#waiting.findIndex((piece) => (size += piece.size) > PART_BYTES);
    return new Blob(this.#waiting.splice(0, count < 0 ? Infinity : count + 1));
  }

  /** Footage waits in the tab while the server is away, or the user signs in again. */
  async #persist(path, options) {
    for (; ; await sleep(1)) {
      try {
        return await request(casePath(this.id, `/live${path}`), options);
      } catch (error) {
        if (error.status && error.status < 500 && ![401, 429].includes(error.status)) throw error;
      }
    }
  }
}
