// The dialogs for downloads.

import { download } from "../lib/api.js";
import { fill, h, icon, toggle } from "../lib/dom.js";
import { attempt, dialog } from "../lib/feedback.js";
import { clock, parseTimes } from "../lib/format.js";

export function showExports(review) {
  const found = (task) => task?.lanes.some((lane) => lane.episodes.length);
  const option = (title, text, control) => h("li", h(".about", h("span", title), h("p", text)), control);
  const file = (format, label, possible = true) =>
    h(
      "button",
      { disabled: !possible, onclick: attempt(() => download(review.path(`/export/${format}`))) },
      icon("download"),
      label,
    );
  const [start, end] = review.selection?.episode ?? [review.time, Math.min(review.time + 30, review.duration)];
  const box = dialog(
    "Export",
    h(
      "ul.options",
      option(
        "Case report",
        "One page to print, measured from the evidence",
        h("a.button", { href: review.path("/export/report"), target: "_blank" }, "Open"),
      ),
      option(
        "Operative note",
        "A draft from a template, with blanks for what the footage cannot tell",
        h("a.button", { href: `/cases/${encodeURIComponent(review.case.id)}/operative-note` }, "Draft"),
      ),
      option("Timeline", "Every episode with its source", [file("csv", "CSV"), file("json", "JSON")]),
      option(
        "Unsure spans",
        "A CSV of places to look, which are not findings",
        file(
          "unsure",
          "List",
          review.tasks.some((task) => task.lanes.some((lane) => lane.unsure.length)),
        ),
      ),
      option(
        "Chapters",
        "The phases, for a video player",
        file(
          "vtt",
          "WebVTT",
          review.tasks.some((task) => task.exclusive && (found(task) || task.rivals.length)),
        ),
      ),
      option(
        "Boxes and masks",
        "For annotation and training tools",
        file("coco", "COCO", found(review.task("detection")) || found(review.task("segmentation"))),
      ),
      option(
        "Boxes and masks with pictures",
        "A zip for CVAT and the like. Its pictures are not certified de-identified: look before you share.",
        file(
          "coco-pictures",
          "COCO ZIP",
          review.case.width > 0 && ["detection", "segmentation"].some((task) => found(review.task(task))),
        ),
      ),
      option(
        "Corrections",
        "A dataset to train on. Its footage is blanked like a clip.",
        file("corrections", "ZIP", review.corrections.length > 0),
      ),
      option(
        "Clip",
        "Part of the recording, to share",
        h(
          "button",
          { disabled: !review.case.width, onclick: () => (box.close(), showClip(review, start, end)) },
          icon("clip"),
          "Cut",
        ),
      ),
    ),
  );
}

export function showClip(review, start, end) {
  // A cited moment gets a little context.
  const times = end - start < 1 ? [Math.max(0, start - 2), Math.min(review.duration, end + 3)] : [start, end];
  const fields = times.map((time) => h("input.time", { value: clock(time) }));
  const overlays = toggle("Draw masks, boxes, actions, events and the phase, with a legend");
  const told = h(".told", { role: "status" });
  const closed = new AbortController();
  const onsubmit = attempt(async () => {
    const [from, to] = parseTimes(
      fields.map((field) => field.value),
      times,
    );
    const query = new URLSearchParams({ start: from, end: to, overlays: overlays.control.checked });
    fill(told);
    const headers = await download(review.path(`/clip?${query}`), { signal: closed.signal });
    const notes = JSON.parse(headers.get("Surgeye-Notes")).map((note) => h("p", note));
    if (notes.length) fill(told, h("b", "The clip is saved, but it is not all that you asked for."), notes);
    else box.close();
  });
  const box = dialog(
    "Cut a clip",
    h(
      "form.clip",
      { onsubmit },
      h(".pair", h("label.field", "From", fields[0]), h("label.field", "To", fields[1])),
      overlays,
      h(
        "p.caution",
        "The clip has no sound or metadata, and frames that the model takes for out-of-body are blanked. ",
        h("b", "This is not certified de-identification:"),
        " watch it before you share it.",
      ),
      told,
      h("footer", h("button.primary", icon("download"), "Download clip")),
    ),
  );
  box.addEventListener("close", () => closed.abort());
}
