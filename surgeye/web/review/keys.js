// The keyboard. One table drives both the keys and their help.

import { h } from "../lib/dom.js";
import { attempt, dialog } from "../lib/feedback.js";
import { edit, resize, undoLast } from "./corrections.js";
import { showAdd, showRelabel, showSplit } from "./editing.js";
import { writeNote } from "./notes.js";
import { speakInto } from "./voice.js";

const by = (seconds) => (review, event) => review.seek(review.time + seconds * (event.shiftKey ? 12 : 1));
const zoom = (factor) => (review) => review.view.zoom(factor, review.time);
const layer = (name) => (review) => review.toggleLayer(name);
/** A key that is held down corrects only once. */
const change = (task) => (review, event) => event.repeat || attempt(() => task(review))();
const rule = (kind) => change((review) => review.round.rule(kind));
const onEpisode = (task) =>
  change((review) => review.selection && !review.selection.unsure && !review.selection.blank && task(review));
const endAtPlayhead = (side) =>
  onEpisode((review) =>
    resize(
      review,
      review.selection,
      review.selection.episode.slice(0, 2).with(side, Math.round(review.time * 100) / 100),
    ),
  );
const reject = onEpisode((review) => review.isSaving || edit(review, review.selection, { kind: "rejection" }));

const KEYS = [
  ["Play or pause", { " ": (review) => review.play() }],
  ["5 seconds back or on; a minute with Shift", { ArrowLeft: by(-5), ArrowRight: by(5) }],
  ["1 second back or on", { ",": by(-1), ".": by(1) }],
  ["Start or end", { Home: (review) => review.seek(0), End: (review) => review.seek(review.duration) }],
  ["Previous or next episode in the lane", { "[": (review) => jump(review, -1), "]": (review) => jump(review, 1) }],
  [
    "Lane above or below",
    { ArrowUp: (review) => changeLane(review, -1), ArrowDown: (review) => changeLane(review, 1) },
  ],
  ["Next or previous unsure place", { u: (review) => review.round.step(1), p: (review) => review.round.step(-1) }],
  ["Confirm or reject it", { y: rule("confirmation"), n: rule("rejection") }],
  ["Put an unsure boundary at the playhead", { h: change((review) => review.round.setBoundary()) }],
  ["Add an episode", { e: showAdd }],
  ["Move the selected one's start or end to the playhead", { i: endAtPlayhead(0), o: endAtPlayhead(1) }],
  ["Relabel, split or reject it", { r: onEpisode(showRelabel), s: onEpisode(showSplit), Delete: reject }],
  ["Undo your last correction", { z: change(undoLast) }],
  ["Show the whole case, zoom in, zoom out", { "+": zoom(2), "-": zoom(0.5), 0: zoom(0) }],
  ["Masks, boxes, tracks, actions", { m: layer("masks"), b: layer("boxes"), t: layer("tracks"), a: layer("actions") }],
  ["Clear the selection", { Escape: (review) => review.select() }],
  ["Write a note", { w: writeNote }],
  ["Ask a question", { "/": (review) => (review.showPanel("chat"), document.querySelector(".chat textarea").focus()) }],
  ["Hold to ask aloud, or to dictate a note", { v: speakInto("chat"), d: speakInto("notes") }],
  ["This help", { "?": showKeys }],
];
const ACTIONS = Object.assign({ "=": zoom(2), Backspace: reject }, ...KEYS.map(([, keys]) => keys));
const CAPS = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };

export function listenToKeys(review) {
  const press = (event) => {
    if (document.querySelector("dialog[open]")) return;
    const owned = event.target.closest(
      `textarea, select, input:not(.scrub)${event.key === " " ? ", button, summary" : ""}`,
    );
    if (owned || event.metaKey || (event.ctrlKey && !event.getModifierState("AltGraph")) || !ACTIONS[event.key]) return;
    if (event.altKey && event.key.length > 1) return; // The browser's back and forward.
    event.preventDefault();
    ACTIONS[event.key](review, event);
  };
  addEventListener("keydown", press, { signal: review.signal });
}

export function showKeys() {
  const row = (text, keys) =>
    h(
      "li",
      h("span.about", text),
      keys.map((key) => h("kbd", CAPS[key] ?? key)),
    );
  dialog(
    "Keyboard",
    h(
      "ul.options.keys",
      KEYS.map(([text, keys]) => row(text, Object.keys(keys))),
      row("Zoom the timeline at the pointer", ["Ctrl", "Scroll"]),
      row("Select a span of a lane", ["Shift", "Drag"]),
    ),
  );
}

const selectable = (review) => review.rows.filter((row) => (row.lane || row.task.exclusive) && episodesOf(row).length);
/** A row without episodes offers its unsure spans. */
function episodesOf(row) {
  const kind = row.lanes.some((lane) => lane.episodes.length) ? "episodes" : "unsure";
  return row.lanes
    .flatMap((lane) => lane[kind].map(([start, end]) => ({ row, lane, start, end })))
    .sort((a, b) => a.start - b.start);
}

function go(review, { row, lane, start }, time = start) {
  review.seek(time);
  review.select(row.task.task, lane.label, time);
}

function jump(review, direction) {
  const rows = selectable(review);
  const row = rows.find((each) => each.lanes.includes(review.selection?.lane)) ?? rows[0];
  const episodes = row ? episodesOf(row) : [];
  const next =
    direction > 0
      ? episodes.find(({ start }) => start > review.time + 0.01)
      : episodes.findLast(({ start }) => start < review.time - 0.5);
  if (next) go(review, next);
}

/** Selects the nearest episode of the neighbouring lane. */
function changeLane(review, direction) {
  const rows = selectable(review);
  const row = rows[Math.max(0, rows.findIndex((each) => each.lanes.includes(review.selection?.lane)) + direction)];
  if (!row) return;
  const distance = ({ start, end }) => Math.max(start - review.time, review.time - end + 0.001, 0);
  const nearest = episodesOf(row).reduce((a, b) => (distance(b) < distance(a) ? b : a));
  go(review, nearest, distance(nearest) ? nearest.start : review.time);
}
