// Uploads in progress. They live here, so that they carry on while the user looks at another view.

import { api, casePath, problem } from "./api.js";

/** A browser opens six connections to a server, and the rest of the page needs some. */
const AT_ONCE = 3;

export const uploads = new Set();
/** Its events are `change`, `stored`, and `news`, whose `detail` is an upload that the user must be told about. */
export const uploadEvents = new EventTarget();

const announce = (type, detail) => uploadEvents.dispatchEvent(new CustomEvent(type, { detail }));
const inState = (...states) => [...uploads].filter((entry) => states.includes(entry.state));

class Upload {
  /** `waiting`, `sending`, `checking`, and then `failed`, `duplicate` or `cancelled`. */
  state = "waiting";
  progress = 0;
  error = null;
  /** Whether the fault lies with the file, so that sending it again is no use. */
  isRefused = false;
  /** For a duplicate, the id of the case that had this footage already, and whether this made another case. */
  earlier = null;
  isNew = false;
  #form = new FormData();
  #request = null;

  constructor(files, procedure, details) {
    this.name = files[0].name;
    if (procedure) this.#form.append("procedure", procedure);
    if (Object.keys(details).length) this.#form.append("metadata", JSON.stringify(details));
    for (const file of files) this.#form.append("file", file);
  }

  /** fetch() cannot report an upload's progress. */
  send() {
    const request = (this.#request = new XMLHttpRequest());
    request.upload.onprogress = (event) => {
      this.progress = event.loaded / event.total;
      if (this.progress === 1 && this.state === "sending") this.state = "checking";
      announce("change");
    };
    request.onload = request.onerror = () => this.#end(request).finally(advance);
    request.responseType = "json";
    request.open("POST", "/v1/cases");
    request.send(this.#form);
    this.state = "sending";
  }

  retry() {
    Object.assign(this, { state: "waiting", progress: 0, error: null });
    advance();
  }

  /** Once the server has every byte the case may exist already, and only its reply says which to delete. */
  dismiss() {
    if (this.state === "sending") this.#request.abort();
    this.state = "cancelled";
    uploads.delete(this);
    advance();
  }

  async #end(request) {
    const { status, response } = request;
    const isCancelled = this.state === "cancelled";
    this.isRefused = status === 413 || status === 422;
    if (status !== 200) return isCancelled || this.#report("failed", problem(status, response).message);
    const earlier = /<\/v1\/cases\/([^>]+)>; rel="duplicate"/.exec(request.getResponseHeader("Link"))?.[1];
    Object.assign(this, { earlier, isNew: earlier !== response.id });
    if (isCancelled) return this.isNew && this.#takeBack(response.id);
    if (earlier) this.#report("duplicate");
    else uploads.delete(this);
    announce("stored");
  }

  async #takeBack(id) {
    try {
      await api(casePath(id), { method: "DELETE", keepalive: true });
    } catch (error) {
      this.#report("failed", `It was stored before you cancelled, and could not be removed. ${error.message}`);
    }
    announce("stored");
  }

  #report(state, error = null) {
    uploads.add(Object.assign(this, { state, error }));
    announce("news", this);
  }
}

/** Sends the files as the parts of one recording. */
export function upload(files, procedure, details = {}) {
  uploads.add(new Upload(files, procedure, details));
  advance();
}

function advance() {
  const room = Math.max(0, AT_ONCE - inState("sending", "checking").length);
  for (const entry of inState("waiting").slice(0, room)) entry.send();
  announce("change");
}

addEventListener("beforeunload", (event) => {
  if (inState("waiting", "sending", "checking").length) event.preventDefault();
});
