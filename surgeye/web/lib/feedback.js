// Toasts, dialogs, and buttons that wait.

import { h, icon, iconButton } from "./dom.js";

function message(text, { failed = false, action } = {}) {
  const note = h(failed ? ".toast.failed" : ".toast", icon(failed ? "alert" : "check"), h("span", text), action);
  note.append(iconButton("close", "Dismiss"));
  note.addEventListener("click", (event) => event.target.closest("button") && note.remove());
  return note;
}

export function toast(text, options = {}) {
  const note = message(text, options);
  document.querySelector("#toasts").replaceChildren(note);
  setTimeout(() => note.remove(), options.failed ? 15_000 : 8000);
}

const notices = new Map();

/** A message that outlasts a change of view. It stays until it is dismissed, or its `topic` gets another or null. */
export function notice(topic, text, options) {
  notices.get(topic)?.remove();
  if (text) notices.set(topic, document.querySelector("#notices").appendChild(message(text, options)));
}

/** A handler that marks its button busy until `task` ends, and shows a failure where the user is looking. */
export const attempt = (task) => async (event) => {
  event?.preventDefault();
  const button = event?.submitter ?? event?.currentTarget ?? {};
  const alert = button.closest?.("dialog")?.querySelector("[role=alert]");
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  alert?.replaceChildren();
  try {
    await task(event);
  } catch (error) {
    if (error.name === "AbortError") return;
    if (alert?.isConnected) alert.append(error.message);
    else toast(error.message, { failed: true });
  } finally {
    button.ariaBusy = null;
  }
};

export function dialog(title, ...content) {
  const box = h(
    "dialog",
    { ariaLabel: title, closedBy: "any", onclose: () => box.remove() },
    h(
      "header",
      h("h2", title),
      iconButton("close", "Close", () => box.close()),
    ),
    h("p.error", { role: "alert" }),
    content,
  );
  document.querySelector("main").appendChild(box).showModal();
  return box;
}

export function confirm(title, text, verb, task) {
  const keep = h("button", { autofocus: true, onclick: () => box.close() }, "Keep it");
  const proceed = h("button.danger", { onclick: attempt(() => task().then(() => box.close())) }, verb);
  const box = dialog(title, h("p", text), h("footer", keep, proceed));
}
