// The picture with its overlays, and the controls under it.

import { fill, h, icon, iconButton, swatch } from "../lib/dom.js";
import { clock, name, unsureBetween } from "../lib/format.js";
import { GAPS, gapAt, lanesOf, spanAt } from "../lib/spans.js";
import { footage } from "./footage.js";
import { overlay } from "./overlay.js";

const SPEEDS = [0.5, 1, 2, 4, 8, 16];
/** A note stays on the picture for so long. */
const NOTE_SECONDS = 5;

/** On a phone, it may be scrolled out of sight. */
export const revealPlayer = () =>
  document.querySelector(".player").scrollIntoView({ block: "nearest", behavior: "smooth" });

export function player(review) {
  const { width, height } = review.case;
  const [notice, stages, actions] = [h("p.chip.notice"), h(".corner.top"), h(".corner.bottom")];
  const { canvas, warning } = overlay(review);
  const frame = h(
    ".frame",
    { style: { "--aspect": width ? width / height : 16 / 9 }, onclick: () => review.play() },
    footage(review, notice),
    canvas,
  );
  let captioned;

  review.watch("time layers evidence selection", () => {
    const stage = review.tasks.filter((task) => task.exclusive).flatMap(review.present);
    const doing = review.layers.actions
      ? [...review.present(review.task("event")), ...review.present(review.task("triplet"))]
      : [];
    const seeing = review.task("detection") ?? review.tasks[0];
    const gap = seeing ? gapAt(seeing, review.time) : "unanalysed";
    const rivals = review.tasks.flatMap((task) => {
      const piece = spanAt(task.rivals, review.time);
      return piece ? [unsureBetween(lanesOf(task, piece[2]))] : [];
    });
    // Dozens of actions can be unsure at once, so only the selected one is named.
    const { task, lane } = review.selection ?? {};
    const doubted = lane && !task.exclusive && spanAt(lane.unsure, review.time) && unsureBetween([lane]);
    const version = JSON.stringify([gap, rivals, doubted, [...stage, ...doing].map((each) => each.label)]);
    if (version === captioned) return;
    captioned = version;
    const chip = (each) => h("p.chip", swatch(each.colour), each.name);
    const doubt = (text, colour) => h("p.chip.unsure", swatch(colour ?? "var(--soft)", true), text);
    const gapChip = gap && h("p.chip", h(`i.swatch.gap-${gap}`), GAPS[gap]);
    fill(
      stages,
      stage.map(chip),
      rivals.map((text) => doubt(text)),
      gapChip,
      warning,
    );
    fill(actions, doubted && doubt(doubted, lane.colour), doing.map(chip));
  });
  const section = h("section.player", { ariaLabel: "Player" });
  return fill(section, h(".stage", frame, stages, actions, caption(review), notice), controls(review, section));
}

function caption(review) {
  const chip = h("p.chip.remark");
  let shown;
  review.watch("time notes", () => {
    const note = review.notes.findLast(({ time }) => time - 0.01 <= review.time && review.time < time + NOTE_SECONDS);
    if (note !== shown) fill(chip, note && [icon("note"), h("span", note.text)]);
    shown = note;
  });
  return chip;
}

function controls(review, section) {
  const play = iconButton("play", "Play", () => review.play());
  const time = h("time.now");
  const scrub = h("input.scrub", {
    type: "range",
    max: review.duration,
    step: "any",
    ariaLabel: "Position",
    oninput: () => review.seek(scrub.valueAsNumber),
  });
  const speed = h(
    "select",
    { ariaLabel: "Speed", onchange: () => review.play(review.playing, Number(speed.value)) },
    SPEEDS.map((value) => h("option", { value }, `${value}×`)),
  );
  const layers = Object.keys(review.layers).map((layer) => {
    const button = h("button", { onclick: () => review.toggleLayer(layer) }, name(layer));
    review.watch("layers", () => (button.ariaPressed = review.layers[layer]));
    return button;
  });
  const fullscreen = () => (document.fullscreenElement ? document.exitFullscreen() : section.requestFullscreen());

  review.watch("transport", () => {
    fill(play, icon(review.playing ? "pause" : "play"));
    play.title = play.ariaLabel = review.playing ? "Pause" : "Play";
    speed.value = review.speed;
  });
  review.watch("time", () => {
    if (time.textContent !== clock(review.time)) time.textContent = scrub.ariaValueText = clock(review.time);
    scrub.value = review.time;
    scrub.style.setProperty("--played", `${(100 * review.time) / review.duration}%`);
  });
  return h(
    ".transport",
    play,
    h("p.clock", time, ` / ${clock(review.duration)}`),
    scrub,
    speed,
    h(".segments", { role: "group", ariaLabel: "Overlays" }, layers),
    document.fullscreenEnabled && iconButton("fullscreen", "Full screen", fullscreen),
  );
}
