// The parts of the editing dialogs: a label picker, and fields for times.

import { fill, h } from "../lib/dom.js";
import { clock, parseTimes } from "../lib/format.js";

/**
 * The task's labels as choices that typing narrows, and last a new label of that name. `value` is the chosen label,
 * or the typed name, which the server puts into the vocabulary's words.
 */
export function labelPicker(review, task, { chosen, without } = {}) {
  const list = h(".picker", { role: "radiogroup", ariaLabel: "Labels" });
  const search = h("input", {
    ariaLabel: "Label",
    maxLength: 80,
    autofocus: true,
    autocomplete: "off",
    oninput: offer,
  });
  const option = (value, text, checked, selector = "label.pick") =>
    h(selector, h("input", { type: "radio", name: "label", value, checked }), h("span", text));

  function offer() {
    const typed = search.value.trim();
    const words = typed.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
    const all = Object.entries(review.labels.find((each) => each.task === task)?.names ?? {});
    const isExact = ([, name]) => name.toLowerCase() === typed.toLowerCase();
    const fits = all.filter(([label, name]) => label !== without && words.every((w) => name.toLowerCase().includes(w)));
    const best = typed ? (fits.find(isExact) ?? fits[0])?.[0] : chosen;
    search.placeholder =
      task === "triplet" ? "Search, or type: instrument, verb, target" : "Search, or type a new label";
    fill(
      list,
      fits.map(([label, name]) => option(label, name, label === best)),
      typed && !all.some(isExact) ? option(typed, `New label: ${typed}`, !best, "label.pick.new") : null,
    );
  }

  offer();
  return {
    element: h(".labelling", search, list),
    setTask: (other) => (([task, chosen] = [other, undefined]), offer()),
    get value() {
      const value = list.querySelector(":checked")?.value;
      if (!value) throw new Error("Choose a label, or type a new one.");
      return value;
    },
  };
}

/** Two times. A field that is left as it is keeps its exact time. */
export function spanFields(times, names = ["From", "To"], oninput = null) {
  const fields = times.map((time) => h("input.time", { value: clock(time), oninput }));
  const labels = fields.map((field, side) => h("label.field", names[side], field));
  return {
    element: h(".pair", labels),
    get value() {
      const texts = fields.map((field) => field.value);
      return parseTimes(texts, times);
    },
  };
}

export const choice = (text, options, chosen, onchange) =>
  h(
    "label.field",
    text,
    h(
      "select",
      { ariaLabel: text, onchange: (event) => onchange(event.target.value) },
      options.map(([value, name]) => h("option", { value, selected: value === chosen }, name)),
    ),
  );
