// A case's draft operative note, with the evidence for each sentence.

import { api, casePath, download, sleep } from "../lib/api.js";
import { fill, h, icon, setTitle } from "../lib/dom.js";
import { attempt, toast } from "../lib/feedback.js";
import { counted, name } from "../lib/format.js";
import { analysisMeter, citationText, isRunning, outcome, queryLine } from "../lib/parts.js";
import { templateEditor } from "./note-template.js";

const [BESIDE, WITHIN] = [2, 12];

export async function operativeNoteView({ id, query, signal }) {
  const path = casePath(decodeURIComponent(id));
  let item = await api(path, { signal });
  const [tools, columns, sheet] = [h(".tools"), h(".columns"), h("article.panel.sheet")];
  const draft = (parameters) => `${path}/operative-note?${new URLSearchParams(parameters)}`;
  const present = (note) => fill(sheet, sheetOf(note, `/cases/${id}`));

  async function read(template) {
    const templates = await api("/v1/note-templates", { signal });
    const isKnown = templates.some((each) => each.name === template);
    const note = await api(draft(isKnown ? { template } : {}), { signal });
    const chosen = templates.find((each) => each.name === note.template);
    const as = (format) => draft({ template: chosen.name, format });
    history.replaceState(null, "", location.pathname + (isKnown ? `?${new URLSearchParams({ template })}` : ""));
    const choice = h(
      "select",
      { ariaLabel: "Template", onchange: attempt(() => read(choice.value)) },
      templates.map((each) => h("option", { value: each.name, selected: each === chosen }, name(each.name))),
    );
    const copy = () => navigator.clipboard.writeText(note.text).then(() => toast("The note is on the clipboard."));
    fill(
      tools,
      choice,
      h("button", { onclick: () => edit(chosen, templates) }, icon("edit"), "Edit template"),
      navigator.clipboard && h("button", { onclick: attempt(copy) }, "Copy"),
      h("a.button", { href: as("html"), target: "_blank" }, "Print"),
      h("button.primary", { onclick: attempt(() => download(as("text"))) }, icon("download"), "Download"),
    );
    fill(columns, present(note));
  }

  function edit(template, templates) {
    const preview = async (text, signal) => present(await api(draft({}), { json: { text }, signal }));
    fill(tools);
    columns.prepend(templateEditor(template, templates, { preview, done: read, signal }));
  }

  /** A note of half an operation would mislead, so it waits for the analysis. */
  async function start() {
    for (; isRunning(item); item = await api(path, { signal })) {
      fill(sheet, h(".empty", h("h2", "The note is drafted when the analysis ends"), analysisMeter(item)));
      await sleep(2);
    }
    await read(query.get("template"));
  }

  setTitle(`Operative note of ${item.name}`);
  fill(columns, fill(sheet, h(".empty", h("span.spinner"), h("p", "Drafting the note"))));
  start().catch((error) => fill(sheet, h("p.error", { role: "alert" }, icon("alert"), h("span", error.message))));
  const back = h("a.to-case", { href: `/cases/${id}` }, icon("back"), h("span.title", item.name));
  return h(".page.operative-note", h("header.heading", h("div", back, h("h1", "Draft operative note")), tools), columns);
}

const sheetOf = (note, caseUrl) => [
  h(
    "p.caution",
    h("b", note.blanks ? `${counted(note.blanks, "blank")} to complete. ` : "A draft. "),
    "The findings come from the video alone, and no language model worded them. They can be wrong, and text without a number is the template's own.",
  ),
  note.sentences.map((sentence) => sentenceOf(sentence, caseUrl)),
  h("footer.note", `Made by SurgEye ${[note.provenance.surgeye, ...sourcesOf(note.provenance)].join(" · ")}`),
];

const sourcesOf = ({ packs, imports }) => [
  ...packs.map((pack) => `pack ${pack.name} at ${pack.fps} fps`),
  ...imports.map((each) => `imported labels ${each}`),
];

function sentenceOf({ pieces, is_heading, reference, evidence }, caseUrl) {
  const worded = ({ kind, text }) => (kind === "wording" ? text : h(kind === "value" ? "b" : "mark", text));
  const words = h(is_heading ? "h2" : "p", pieces.map(worded));
  if (!reference) return h(".sentence", words);
  const ground = ({ status, answer, query, citations }) =>
    h(
      "li",
      status !== "answered" && outcome(status),
      h("p", answer),
      queryLine(query),
      citations.length > 0 && chips(citations, WITHIN, caseUrl),
    );
  const grounds = h("ul.grounds", { hidden: true }, evidence.map(ground));
  const onclick = () => (number.ariaExpanded = !(grounds.hidden = !grounds.hidden));
  const number = h("button.reference", { onclick, ariaExpanded: false, ariaLabel: `Evidence ${reference}` }, reference);
  words.append("\u00a0", number);
  const cited = new Map(evidence.flatMap((each) => each.citations).map((each) => [JSON.stringify(each), each]));
  return h(".sentence", words, chips([...cited.values()], BESIDE, caseUrl), grounds);
}

/** The sentence names the label, so a list of one label's episodes need not. */
function chips(citations, limit, caseUrl) {
  const alike = citations.length > 1 && citations.every((each) => each.label === citations[0].label);
  const chip = (cited) =>
    h(
      cited.unsure ? "a.citation.unsure" : "a.citation",
      { href: `${caseUrl}?t=${cited.start}`, title: `${name(cited.label)}, from ${cited.source}` },
      citationText(cited, alike ? "" : undefined),
      alike && cited.unsure && h("span", "unsure"),
    );
  return h(".citations", citations.slice(0, limit).map(chip));
}
