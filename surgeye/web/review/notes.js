// Notes: their panel beside the player, and their pins on the timeline.

import { api } from "../lib/api.js";
import { emptyState, fill, h, icon, iconButton } from "../lib/dom.js";
import { attempt, confirm } from "../lib/feedback.js";
import { clock, date } from "../lib/format.js";
import { revealPlayer } from "./player.js";
import { dictation } from "./voice.js";

const AUTHOR = "surgeye.author";

export function writeNote(review) {
  review.showPanel("notes");
  document.querySelector(".notes textarea").focus();
}

export function notesPanel(review) {
  const search = h("input", { type: "search", placeholder: "Search notes", ariaLabel: "Search notes", oninput: list });
  const [finder, found] = [h("label.search", icon("search"), search), h("div")];

  function list() {
    const words = search.value.toLowerCase().split(/\s+/);
    const fits = (note) => words.every((word) => `${note.text} ${note.author ?? ""}`.toLowerCase().includes(word));
    const rows = review.notes.filter(fits).map((note) => noteRow(review, note));
    const none = review.notes.length
      ? emptyState("search", "No note matches", "Try fewer words, or an author's name.")
      : emptyState("note", "No notes yet", "A note marks a moment on the timeline, and goes into the case's report.");
    finder.hidden = !review.notes.length;
    fill(found, rows.length ? h("ol.remarks", rows) : none);
  }

  review.watch("notes", list);
  return { element: h(".notes", h(".log", finder, found), composer(review)) };
}

function noteRow(review, note) {
  const remove = () => review.save(() => api(review.path(`/notes/${note.id}`), { method: "DELETE" }));
  const ask = () =>
    confirm("Delete this note?", `The note at ${clock(note.time)} goes for everyone.`, "Delete", remove);
  const seek = () => (review.seek(note.time, { aside: true }), revealPlayer());
  return h(
    "li",
    h("button.citation", { title: "Go there", onclick: seek }, h("b", clock(note.time))),
    h(".about", h("span.text", note.text), h("p", [note.author, date(note.created_at)].filter(Boolean).join(" · "))),
    iconButton("trash", "Delete this note", ask),
  );
}

function composer(review) {
  const text = h("textarea", { rows: 1, maxLength: 4000, placeholder: "Write a note", ariaLabel: "Note" });
  const value = localStorage.getItem(AUTHOR) ?? "";
  const author = h("input", { value, maxLength: 100, placeholder: "Your name", ariaLabel: "Your name" });
  const moment = h("span.note");
  const save = h("button.primary.square", { ariaLabel: "Save the note", title: "Save the note" }, icon("send"));
  // While the video plays on, a note stays at the moment at which its first letter was typed.
  let time;
  function setTime(seconds) {
    time = Math.round(seconds * 1000) / 1000;
    if (moment.textContent !== `At ${clock(time)}`) moment.textContent = `At ${clock(time)}`;
  }
  review.watch("time", () => (review.playing && text.value) || setTime(review.time));
  const onsubmit = attempt(async () => {
    if (!text.value.trim()) return text.focus();
    await review.save(() => api(review.path("/notes"), { json: { time, text: text.value, author: author.value } }));
    localStorage.setItem(AUTHOR, author.value.trim());
    text.value = "";
    setTime(review.time);
  });
  text.onkeydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) (event.preventDefault(), save.click());
    if (event.key === "Escape") text.blur();
  };
  const heard = (spoken, isFinal) => (setTime(spoken.time), isFinal && save.click());
  const voice = dictation(review, { panel: "notes", label: "Hold to dictate a note", field: text, heard });
  const entry = h(".entry", text, voice.button, save);
  return h("form.composer", { onsubmit }, voice.status, entry, h(".byline", author, moment));
}

/** A row under the ruler, while there are notes. */
export function notePins(review) {
  const track = h(".pins");
  const element = h(".note-row", h(".task-name", h("span", "Notes")), track);
  const pin = (note) => {
    const title = `${clock(note.time)} ${note.text.slice(0, 200)}${note.author ? ` (${note.author})` : ""}`;
    const onclick = () => (review.seek(note.time, { aside: true }), review.showPanel("notes"));
    return h("button.pin", { title, ariaLabel: `Note at ${clock(note.time)}`, onclick }, icon("note"));
  };
  review.watch("notes", () => {
    element.hidden = !review.notes.length;
    fill(track, review.notes.map(pin));
  });
  function place(view) {
    review.notes.forEach(({ time }, index) => {
      const button = track.children[index];
      button.hidden = time < view.start || time > view.end;
      button.style.left = `${Math.min(view.x(time), view.width - 12)}px`;
    });
  }
  return { element, place };
}
