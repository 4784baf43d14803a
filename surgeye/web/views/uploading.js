// How uploads are getting on: rows above the cases, and a notice on any other view.

import { fill, h, icon } from "../lib/dom.js";
import { notice } from "../lib/feedback.js";
import { meter } from "../lib/parts.js";
import { uploadEvents, uploads } from "../lib/uploads.js";

const METERS = {
  waiting: () => meter("Waiting its turn"),
  sending: (entry) => meter("Uploading", entry.progress),
  checking: () => meter("Checking the file"),
};

export function uploadList(signal) {
  const list = h("ul.rows.uploads");
  const rows = new Map();

  /** A row is rebuilt only when it ends or starts again, so that its buttons keep focus and clicks. */
  function render() {
    for (const [entry, { element, isRunning }] of rows) {
      if (uploads.has(entry) && isRunning === entry.state in METERS) continue;
      element.remove();
      rows.delete(entry);
    }
    for (const entry of uploads) {
      const isRunning = entry.state in METERS;
      if (!rows.has(entry)) rows.set(entry, { element: list.appendChild(row(entry)), isRunning });
      if (isRunning) fill(rows.get(entry).element.querySelector(".state"), METERS[entry.state](entry));
    }
  }

  uploadEvents.addEventListener("change", render, { signal });
  notice("uploads", null);
  render();
  return list;
}

function row(entry) {
  const layout = (note, state, ...actions) =>
    h("li.case", h(".about", h("span.title", entry.name), h("p", note)), state, h(".actions", actions));
  const action = (text, onclick) => h("button.quiet", { onclick }, text);
  const dismiss = (text) => action(text, () => entry.dismiss());
  if (entry.state === "failed") {
    const retry = !entry.isRefused && h("button.link", { onclick: () => entry.retry() }, "Try again");
    const error = h("p.error", icon("alert"), h("span", entry.error, " ", retry));
    return layout("Not stored", h(".state", { role: "alert" }, error), dismiss("Dismiss"));
  }
  if (entry.state === "duplicate") {
    const note = entry.isNew ? "Stored as another case, as its name or procedure differs" : "Not stored again";
    const state = h(".state", { role: "status" }, "This recording is already here. ", earlierLink(entry));
    return layout(note, state, dismiss("Dismiss"));
  }
  return layout("Keep this tab open until the upload ends", h(".state"), dismiss("Cancel"));
}

const earlierLink = (entry) => h("a.link", { href: `/cases/${entry.earlier}` }, "Open its case");

uploadEvents.addEventListener("news", ({ detail: entry }) => {
  if (document.querySelector(".uploads")) return;
  const failed = [...uploads].filter((each) => each.state === "failed");
  const what = failed.length > 1 ? `${failed.length} uploads were` : `“${failed[0]?.name}” was`;
  const show = h("a.link", { href: "/" }, "Show uploads");
  if (failed.length) notice("uploads", [`${what} not stored. ${failed.at(-1).error} `, show], { failed: true });
  else notice("uploads", [`“${entry.name}” is already here. `, earlierLink(entry)]);
});
