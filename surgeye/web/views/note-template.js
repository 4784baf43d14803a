// Edits a note's template, while the note beside it follows.

import { api, request } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { attempt, confirm, toast } from "../lib/feedback.js";

const PAUSE = 500;
const FORMS = [
  ["{duration(hook)}", "A query's result, or a blank"],
  ["{seen(hook) ? Yes. | No.}", "One wording or the other, or a blank"],
  ["[surgeon]", "The case's detail of that name, or a blank"],
  ["# Findings", "A heading"],
];

const pathOf = (name) => `/v1/note-templates/${encodeURIComponent(name)}`;
/** By template, edits that were neither saved nor cancelled. They outlast a visit to a citation. */
const unsaved = new Map();

/** `preview(text, signal)` shows a draft, and `done(name)` leaves the editor for that template's note. */
export function templateEditor(template, templates, { preview, done, signal }) {
  const title = h("input", { value: template.name, required: true, maxLength: 64 });
  const text = h("textarea.code", { value: unsaved.get(template.name) ?? template.text, spellcheck: false });
  const alert = h("p.error", { role: "alert" });
  let [timer, work] = [0, null];

  function stop() {
    clearTimeout(timer);
    work?.abort();
  }

  async function follow() {
    const own = AbortSignal.any([signal, (work = new AbortController()).signal]);
    await preview(text.value, own).then(
      () => fill(alert),
      (error) => own.aborted || fill(alert, icon("alert"), h("span", error.message)),
    );
  }

  async function leave(name) {
    stop();
    unsaved.delete(template.name);
    await done(name);
  }

  async function store() {
    const saved = await api(pathOf(title.value), { method: "PUT", json: { text: text.value } });
    await leave(saved.name);
    toast("The template is saved.");
  }

  const onsubmit = attempt(async () => {
    const name = title.value.toLowerCase().trim().replace(/\s+/g, " ");
    if (name === template.name || !templates.some((each) => each.name === name)) return store();
    confirm("Replace that template?", `There is a template “${name}” already.`, "Replace", store);
  });
  const erase = () => request(pathOf(template.name), { method: "DELETE" }).then(() => leave(template.name));
  const [verb, question, consequence] =
    template.origin === "own"
      ? ["Delete", "Delete this template?", `“${template.name}” goes for good, for everyone who uses this server.`]
      : ["Reset", "Reset this template?", "The saved edits go for good, and the original comes back."];
  const remove = () => confirm(question, consequence, verb, erase);

  text.oninput = () => {
    unsaved.set(template.name, text.value);
    stop();
    timer = setTimeout(follow, PAUSE);
  };
  if (unsaved.has(template.name)) follow();
  return h(
    "form.panel.editor",
    { onsubmit },
    h("label.stacked", "Name (a new one saves a copy)", title),
    h("label.stacked", "Template, with one sentence on each line", text),
    alert,
    h(
      "dl",
      FORMS.map(([form, meaning]) => [h("dt", h("code", form)), h("dd.note", meaning)]),
    ),
    h(
      "footer",
      template.origin !== "built-in" && h("button.quiet", { type: "button", onclick: remove }, verb),
      h("button", { type: "button", onclick: attempt(() => leave(template.name)) }, "Cancel"),
      h("button.primary", "Save"),
    ),
  );
}
