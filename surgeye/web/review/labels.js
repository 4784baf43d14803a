// Imported labels: bringing in a file, and setting the model against it.

import { api } from "../lib/api.js";
import { emptyState, fill, h, icon, iconButton } from "../lib/dom.js";
import { attempt, confirm, dialog, toast } from "../lib/feedback.js";
import { counted, date, length, name, span } from "../lib/format.js";
import { revealPlayer } from "./player.js";

const share = (value) => (value === null ? "–" : `${Math.round(100 * value)}%`);

/** While it is on show, so are the two lanes of each label. */
export function labelsPanel(review) {
  const element = h(".log.labels");
  const importer = (selector, text) => h(selector, { onclick: () => showImport(review) }, icon("upload"), text);
  let wanted;

  async function load() {
    const version = (wanted = review.panel === "labels" ? review.revision : undefined);
    if (version === undefined) return showLanes(null);
    const get = (rest) => api(review.path(rest), { signal: review.signal });
    const [imports, scoring] = await Promise.all([get("/labels"), get("/scores")]);
    if (version !== wanted) return;
    showLanes(scoring.tasks.length ? scoring : null);
    if (!imports.length) {
      const text =
        "Import your own labels for this recording. Answers then use them, and you see where the model differs.";
      return fill(
        element,
        emptyState("compare", "No imported labels", text, importer("button.primary", "Import labels")),
      );
    }
    const none = h("p.note", "No model has analysed these tasks in this case, so there is nothing to compare.");
    fill(
      element,
      scoring.tasks.length ? [disagreements(review, scoring), scoring.tasks.map(scores)] : none,
      h(
        "section",
        h("h3", "Imported"),
        h(
          "ul.options",
          imports.map((each) => importRow(review, each)),
        ),
      ),
      importer("button", "Import more labels"),
    );
  }

  function showLanes(scoring) {
    if (!scoring && !review.scoring) return;
    Object.assign(review, { scoring, disagreement: null }).emit("scoring");
    if (review.selection) review.select();
  }

  review.watch("panel evidence", () => {
    if (wanted !== (review.panel === "labels" ? review.revision : undefined)) attempt(load)();
  });
  return { element };
}

function scores({ model, scores, f1, accuracy, unknown }) {
  const summary = accuracy === null ? `Mean F1 ${share(f1)}` : `Accuracy ${share(accuracy)}`;
  const heads = {
    Precision: "Of the time that the model finds it, the share that the labels confirm",
    Recall: "Of its labelled time, the share in which the model finds it",
    F1: "The harmonic mean of the two",
  };
  const row = (each) =>
    h(
      "tr",
      h("th", each.name),
      [each.precision, each.recall, each.f1].map((value) => h("td", share(value))),
    );
  return h(
    "section",
    h("h3", model.title, h("span.note", summary)),
    scores.length > 0 &&
      h(
        "table.scores",
        h(
          "thead",
          h(
            "tr",
            h("td"),
            Object.entries(heads).map(([text, title]) => h("th", { title }, text)),
          ),
        ),
        h("tbody", scores.map(row)),
      ),
    unknown.length > 0 && h("p.note", `The model has no label for: ${unknown.join(", ").toLowerCase()}.`),
  );
}

function disagreements(review, { disagreements: longest, count }) {
  const row = (each) => {
    const { start, end, labelled, found } = each;
    const onclick = () => {
      review.disagreement = each;
      review.select();
      review.view.frame(start, end);
      review.seek(start, { aside: true });
      revealPlayer();
    };
    const text = !found
      ? `${labelled}: the model misses it`
      : !labelled
        ? `${found}: only the model has it`
        : `${labelled}: the model has ${found.toLowerCase()}`;
    return h(
      "li",
      h("button", { onclick }, h("b", span(start, end)), h("span", text), h("small", length(end - start))),
    );
  };
  const extent =
    count > longest.length ? `The ${longest.length} longest of ${count.toLocaleString("en")}` : "Longest first";
  return h(
    "section",
    h("h3", count ? counted(count, "disagreement") : "No disagreements", count > 1 && h("span.note", extent)),
    h("ol.disagreements", longest.map(row)),
    h(
      "p.note",
      "Time that the model is unsure of is no disagreement, but lowers its recall. Corrections are left out.",
    ),
  );
}

function importRow(review, { id, created_at: created, labels }) {
  const titleOf = (task) => review.labels.find((each) => each.task === task)?.title ?? name(task);
  const remove = () => review.save(() => api(review.path(`/labels/${id}`), { method: "DELETE" }));
  const ask = () => confirm("Remove these labels?", "Whatever they replaced shows again.", "Remove", remove);
  const about = h(".about", h("span", Object.keys(labels).map(titleOf).join(", ")), h("p", date(created)));
  return h("li", about, iconButton("trash", "Remove these labels", ask));
}

function showImport(review) {
  const file = h("input", { type: "file", name: "file", required: true, ariaLabel: "Label file" });
  const video = h("input", { name: "video", maxLength: 200, placeholder: "Only if the file has several" });
  const fps = h("input", { name: "fps", inputMode: "decimal", placeholder: "Only if the file counts frames" });
  const onsubmit = attempt(async ({ target }) => {
    const body = new FormData(target);
    const { renamed, notes } = await review.save(() => api(review.path("/labels"), { method: "POST", body }));
    const changes = Object.entries(renamed).map(
      ([theirs, own]) => `“${name(theirs)}” is ${name(own).toLowerCase()} here.`,
    );
    box.close();
    if (!changes.length && !notes.length) return toast("The labels are imported.");
    const done = h("footer", h("button.primary", { autofocus: true, onclick: () => report.close() }, "OK"));
    const report = dialog(
      "The labels are imported",
      h(
        "ul.options",
        [...changes, ...notes].map((text) => h("li", text)),
      ),
      done,
    );
  });
  const box = dialog(
    "Import labels",
    h(
      "form.editing",
      { onsubmit },
      h("p", "A spreadsheet with a row for each episode, such as this one, or the export of an annotation tool."),
      h("pre", "task,label,start,end\nphase,preparation,0:00,5:25\ntool,L-hook,5:40,7:20"),
      file,
      h("label.field", "Video", video),
      h("label.field", "Frames a second", fps),
      h("footer", h("button.primary", icon("upload"), "Import")),
    ),
  );
}
