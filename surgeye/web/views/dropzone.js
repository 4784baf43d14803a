// Where recordings come in.

import { h, icon } from "../lib/dom.js";
import { attempt, dialog } from "../lib/feedback.js";
import { settledName } from "../lib/procedures.js";
import { upload } from "../lib/uploads.js";
import { detailFields } from "../library/details.js";

export function dropzone(signal) {
  const procedure = h("input", { placeholder: "Optional", maxLength: 200 });
  const details = detailFields();
  const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: () => take(picker.files) });
  const zone = h(
    "section.dropzone",
    icon("upload"),
    h("h2", "Drop a recording here"),
    h("p", "Video, DICOM or a still image. It is stored on your own server."),
    h("button.primary", { onclick: () => picker.click() }, "Choose files"),
    h("label.field", "Procedure", procedure),
    h("details", h("summary", "Surgeon, date and other details"), details.element),
    picker,
  );

  function take(chosen) {
    const files = [...chosen].sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
    const send = (recordings) =>
      attempt(async () => {
        const named = await settledName(procedure.value.trim());
        if (named !== undefined) recordings.forEach((parts) => upload(parts, named, details.changes()));
      })();
    picker.value = "";
    if (files.length === 1) send([files]);
    else if (files.length) askHowToJoin(files, send);
  }

  const hover = (over) => zone.classList.toggle("over", over);
  addEventListener("dragover", (event) => hover(event.dataTransfer.types.includes("Files")), { signal });
  addEventListener("dragleave", (event) => hover(Boolean(event.relatedTarget)), { signal });
  addEventListener("drop", (event) => (hover(false), take(event.dataTransfer.files)), { signal });
  return zone;
}

function askHowToJoin(files, send) {
  const choice = (selector, text, recordings) => h(selector, { onclick: () => (box.close(), send(recordings)) }, text);
  const box = dialog(
    `Are these ${files.length} files one operation?`,
    h("p", "Parts of one recording are joined in this order."),
    h(
      "ol.parts",
      files.map((file) => h("li", file.name)),
    ),
    h(
      "footer",
      choice(
        "button",
        "Separate cases",
        files.map((file) => [file]),
      ),
      choice("button.primary", "One recording", [files]),
    ),
  );
}
