// Uploads in progress. They live here, so that they carry on while the user looks at another view.

import { problem } from "./api.js";

export const uploads = new Set();
export const uploadEvents = new EventTarget();

const announce = (type) => uploadEvents.dispatchEvent(new Event(type));

/** Sends the files as the parts of one recording. fetch() cannot report an upload's progress. */
export function upload(files, procedure) {
  const request = new XMLHttpRequest();
  const entry = {
    name: files[0].name,
    progress: 0,
    error: null,
    dismiss() {
      request.abort();
      uploads.delete(entry);
      announce("change");
    },
  };
  const form = new FormData();
  if (procedure) form.append("procedure", procedure);
  for (const file of files) form.append("file", file);
  request.upload.onprogress = (event) => {
    entry.progress = event.loaded / event.total;
    announce("change");
  };
  request.onload = request.onerror = () => {
    if (request.status >= 200 && request.status < 300) uploads.delete(entry);
    else entry.error = problem(request.status, request.response).message;
    announce(entry.error ? "change" : "stored");
  };
  request.responseType = "json";
  request.open("POST", "/v1/cases");
  request.send(form);
  uploads.add(entry);
  announce("change");
}

addEventListener("beforeunload", (event) => {
  if ([...uploads].some((entry) => !entry.error)) event.preventDefault();
});
