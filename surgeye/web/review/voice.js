// Hold a key or a button to speak into a field. SurgEye's own server writes the words down, never the browser.

import { api, poll, sleep } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { meter } from "../lib/parts.js";
import { LONGEST_SECONDS, record } from "./microphone.js";

/** Seconds. People let go on the last syllable. */
const TAIL = 0.25;
/** Milliseconds. A shorter press is a slip, or was meant to switch the microphone on. */
const SHORTEST = 400;

/** The action of a key that is held to speak into a panel's field. */
export const speakInto = (panel) => (review, event) => {
  if (event.repeat) return;
  // If the recording is cut off, its field gets the focus while the key still repeats.
  const held = new AbortController();
  const options = { signal: AbortSignal.any([held.signal, review.signal]) };
  const forKey = (type, task) => addEventListener(type, (next) => next.code === event.code && task(next), options);
  forKey("keydown", (next) => (next.repeat ? next.preventDefault() : held.abort()));
  forKey("keyup", () => held.abort());
  review.showPanel(panel);
  review.dispatchEvent(new CustomEvent(`speak-${panel}`, { detail: event.code }));
};

/**
 * The words go into `field`. `heard` then gets the playhead's {time, now} as they were at the press, and whether the
 * words can be sent unread. They cannot if they are in doubt, may be cut off, or join a draft.
 */
export function dictation(review, { panel, label, field, heard }) {
  const status = h(".voice-status", { role: "status" });
  const button = h("button.quiet.square.speak", { type: "button", title: label, ariaLabel: label }, icon("microphone"));
  /** While it listens, ends that. It takes whether the speaker meant to. */
  let finish;
  let isBusy = false;

  const say = (...content) => fill(status, content);
  const listening = (is) => (button.ariaPressed = String(is));

  async function speak(advice, watchRelease) {
    if (isBusy) return;
    const [moment, own] = [{ time: review.time, now: review.now }, new AbortController()];
    const signal = AbortSignal.any([review.signal, own.signal]);
    const callOff = () => (own.abort(), say());
    const cancel = h("button.link", { type: "button", onclick: callOff }, "Cancel");
    const doing = (sign, ...content) => signal.aborted || say(sign, h(".about", content), cancel);
    addEventListener("keydown", ({ key }) => key === "Escape" && callOff(), { signal });
    isBusy = true;
    try {
      const spoken = await listen(advice, watchRelease, doing, signal);
      if (!spoken) return say(h("p", "Keep it held down while you speak."));
      const { text, sure } = await writeDown(spoken.sound, doing, signal);
      put(text, moment, !spoken.isWhole ? "The recording was cut off." : !sure && "That was hard to hear.");
    } catch (error) {
      say(!signal.aborted && h("p.error", icon("alert"), h("span", error.message)));
    } finally {
      own.abort();
      listening(false);
      [isBusy, finish] = [false];
    }
  }

  /** Gives nothing if it was let go before anything could be said. */
  async function listen(advice, watchRelease, doing, signal) {
    const released = new Promise((resolve) => (finish = resolve));
    const cut = finish.bind(null, false);
    watchRelease(signal);
    addEventListener("blur", cut, { signal }); // Another window would get the key's release.
    signal.addEventListener("abort", cut);
    doing(h("i.spinner"), "Opening the microphone");
    const stop = await record(signal);
    const began = performance.now();
    listening(true);
    doing(h("i.recording"), h("b", "Listening. "), advice);
    sleep(LONGEST_SECONDS).then(cut);
    const isWhole = await released;
    signal.throwIfAborted();
    if (performance.now() - began < SHORTEST) return;
    await sleep(TAIL);
    listening(false);
    return { sound: await stop(), isWhole };
  }

  function writeDown(sound, doing, signal) {
    let shown;
    function show({ state, progress }) {
      const next = `${state} ${Math.round(100 * progress)}`;
      if (shown === next) return; // Or a screen reader would repeat it.
      shown = next;
      const text = state === "loading" ? "Loading the speech model" : "Writing it down";
      doing(h("i.spinner"), state === "downloading" ? meter("Downloading the speech model, once", progress) : text);
    }
    show({ state: "ready", progress: 0 });
    poll(
      signal,
      () => 1,
      () => api("/v1/speech", { signal }).then(show),
    );
    const query = new URLSearchParams({ case_id: review.case.id });
    return api(`/v1/speech?${query}`, { method: "POST", body: sound, signal });
  }

  function put(text, moment, doubt) {
    const draft = field.value.trim();
    field.value = `${draft} ${text}`.trim();
    field.dispatchEvent(new Event("input"));
    say(doubt && h("p", `${doubt} Check the words before you send them.`));
    if (doubt || draft) field.focus();
    heard(moment, !doubt && !draft);
  }

  /** Speaks until one of these events comes. */
  const hold = (types, isIt = () => true) =>
    speak("Let go to finish.", (signal) => {
      const release = (event) => isIt(event) && finish(event.type !== "pointercancel");
      for (const type of types) addEventListener(type, release, { signal });
    });

  const onKey = ({ detail: code }) => hold(["keyup"], (event) => event.code === code);
  review.addEventListener(`speak-${panel}`, onKey, { signal: review.signal });
  button.onpointerdown = (event) => event.button || hold(["pointerup", "pointercancel"]);
  button.oncontextmenu = (event) => event.preventDefault(); // A long touch would open it.
  // A screen reader or a switch cannot hold a button, so a click that no pointer made starts, and the next finishes.
  button.onclick = (event) => event.detail || (finish ? finish(true) : speak("Press again to finish.", () => {}));
  for (const type of ["input", "submit"])
    addEventListener(type, ({ target }) => !isBusy && target.contains(field) && say(), { signal: review.signal });
  listening(false);
  return { button, status };
}
