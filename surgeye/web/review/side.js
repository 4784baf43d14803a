// The panel beside the player, with a tab each for the chat, the notes and imported labels.

import { fill, h } from "../lib/dom.js";
import { chat } from "./chat.js";
import { labelsPanel } from "./labels.js";
import { notesPanel } from "./notes.js";

/** `opening` is a question to begin with. */
export async function side(review, opening) {
  const panels = { chat: await chat(review, opening), notes: notesPanel(review), labels: labelsPanel(review) };
  const count = h("span.count");
  const titles = { chat: "Chat", notes: ["Notes", count], labels: "Labels" };
  const tabs = Object.entries(panels).map(([name, { element, actions = {} }]) => {
    const tab = h("button", { role: "tab", onclick: () => review.showPanel(name) }, titles[name]);
    element.role = "tabpanel";
    review.watch("panel", () => {
      tab.ariaSelected = review.panel === name;
      element.hidden = actions.hidden = review.panel !== name;
    });
    return tab;
  });
  review.watch("notes", () => (fill(count, review.notes.length).hidden = !review.notes.length));
  const all = Object.values(panels);
  return h(
    "aside.side",
    h(
      "header",
      h(".tabs", { role: "tablist" }, tabs),
      all.map((panel) => panel.actions),
    ),
    all.map((panel) => panel.element),
  );
}
