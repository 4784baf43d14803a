// Setting cases' details: one case in a form, or many from a spreadsheet.

import { api, casePath } from "../lib/api.js";
import { fill, h, icon, iconButton } from "../lib/dom.js";
import { attempt, dialog } from "../lib/feedback.js";
import { counted, name } from "../lib/format.js";
import { settledName } from "../lib/procedures.js";
import { select } from "./controls.js";
import { keyOf } from "./values.js";

const USUAL = { surgeon: "", date: "YYYY-MM-DD", difficulty: "", tags: "Separated by commas" };

/** `3` is a number, but `007` is not. */
const typed = (text) => (String(Number(text)) === text && Number.isFinite(Number(text)) ? Number(text) : text);

/** Fields for these details and the usual ones. `changes()` has only what was edited, so it overwrites nobody else. */
export function detailFields(details = {}, keys = []) {
  const own = new Set(Object.keys(details).map(keyOf));
  const all = [...Object.keys(details), ...new Set([...Object.keys(USUAL), ...keys].filter((key) => !own.has(key)))];
  const field = (key) => h("input", { value: details[key] ?? "", placeholder: USUAL[key] ?? "", maxLength: 1000 });
  const entries = all.map((key) => ({ key: { value: key }, input: field(key) }));
  const list = h(
    ".fields",
    entries.map(({ key, input }) => h("label", h("span", name(key.value)), input)),
  );

  function add() {
    const key = h("input", { ariaLabel: "Name of the detail", placeholder: "Detail", maxLength: 64 });
    const input = Object.assign(field(), { ariaLabel: "Value of the detail", placeholder: "Value" });
    entries.push({ key, input });
    list.append(h("div", key, input));
    key.focus();
  }

  function changes() {
    const edited = entries.filter(({ key, input }) => input.value.trim() !== String(details[key.value] ?? ""));
    return Object.fromEntries(
      edited.map(({ key, input }) => [key.value, input.value.trim() ? typed(input.value.trim()) : null]),
    );
  }

  return {
    changes,
    element: [list, h("button.link", { type: "button", onclick: add }, icon("plus"), "Another detail")],
  };
}

/** `keys` are those of other cases, which get a field too. */
export function editDetails(item, saved, keys = []) {
  const before = item.procedure ? name(item.procedure) : "";
  const title = h("input", { value: item.name, maxLength: 255, required: true });
  const procedure = h("input", { value: before, maxLength: 200, placeholder: "Recognised from the footage" });
  const details = detailFields(item.metadata, keys);

  async function save() {
    const json = { metadata: details.changes(), ...(title.value !== item.name && { name: title.value }) };
    if (procedure.value.trim() !== before) {
      const settled = await settledName(procedure.value.trim());
      if (settled === undefined) return;
      json.procedure = settled || null;
    }
    await api(casePath(item.id), { method: "PATCH", json });
    await saved();
    box.close();
  }

  const box = dialog(
    "Details",
    h(
      "form.details",
      { onsubmit: attempt(save) },
      h(".fields", h("label", h("span", "Name"), title), h("label", h("span", "Procedure"), procedure)),
      details.element,
      h("footer", h("button.primary", "Save")),
    ),
  );
}

export const editButton = (item, saved, keys) =>
  iconButton("edit", `Details of ${item.name}`, () => editDetails(item, saved, keys?.()));

export function importDetails(saved) {
  const file = h("input", { type: "file", accept: ".csv,.tsv,.txt,.xlsx", required: true });
  const orders = [
    ["", "As the column shows"],
    ["true", "Day first"],
    ["false", "Month first"],
  ];
  const order = select("Dates such as 03/04/2024", orders, "", () => {});

  async function send() {
    const body = new FormData();
    body.append("day_first", order.value);
    body.append("file", file.files[0]);
    const { cases, keys, unmatched } = await api("/v1/cases/details", { method: "POST", body });
    await saved();
    const more = unmatched.length > 8 ? ` and ${unmatched.length - 8} more` : "";
    fill(
      form,
      h("p", `Set ${keys.map((key) => name(key).toLowerCase()).join(", ")} for ${counted(cases.length, "case")}.`),
      unmatched.length > 0 &&
        h(
          "p.note",
          `Skipped ${counted(unmatched.length, "row")}, as no case is called ${unmatched.slice(0, 8).join(", ")}${more}.`,
        ),
      h("footer", h("button.primary", { type: "button", onclick: () => box.close() }, "Done")),
    );
  }

  const form = h(
    "form.details",
    { onsubmit: attempt(send) },
    h(
      "p",
      "Give a CSV or Excel file with a row for each case. A column headed “case” has its name, and every other column becomes a detail. A blank cell changes nothing.",
    ),
    h(".fields", h("label", h("span", "Spreadsheet"), file), h("label", h("span", "Dates"), order)),
    h("footer", h("button.primary", "Import")),
  );
  const box = dialog("Details from a spreadsheet", form);
}
