// Turns a typed name of a procedure into one that the server accepts.

import { api } from "./api.js";
import { h } from "./dom.js";
import { dialog } from "./feedback.js";

/** The name as it is, or the one that the user chooses when it is in doubt. Undefined if they choose none. */
export async function settledName(typed) {
  if (!typed) return typed;
  const { choices } = await api(`/v1/procedure-name?${new URLSearchParams({ text: typed })}`);
  if (!choices.length) return typed;
  const [meant, other] = choices;
  return new Promise((resolve) => {
    const choice = (selector, text, name) => h(selector, { onclick: () => (resolve(name), box.close()) }, text);
    const box = dialog(
      `Do you mean ${meant}?`,
      h("p", `You typed “${typed}”. Labels for ${meant} are used only if that is what the footage shows.`),
      h("footer", choice("button", "No, another procedure", other), choice("button.primary", `Yes, ${meant}`, meant)),
    );
    box.addEventListener("close", () => resolve());
  });
}
