// Choosing a camera or a screen, with a preview of what would be sent.

import { fill, h, icon } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { capture, release } from "./broadcast.js";

export const preview = (srcObject) => h("video", { srcObject, muted: true, autoplay: true, playsInline: true });

/** `onChange` gets whether there is one. `take` hands it over, and otherwise it is let go when `signal` aborts. */
export function sourceChooser(signal, onChange) {
  const nothing = h("p", icon("camera"), "Nothing is sent until you start.");
  const screen = h(".preview", nothing);
  const cameras = h("select", { ariaLabel: "Which camera", hidden: true });
  let media;

  function show(next) {
    release(media);
    media = next;
    fill(screen, media ? preview(media) : nothing);
    cameras.hidden = true;
    onChange(Boolean(media));
  }

  async function choose(kind, deviceId) {
    show(null); // Some cameras cannot be open twice.
    const chosen = await capture(kind, deviceId);
    if (signal.aborted) return release(chosen);
    const [track] = chosen.getVideoTracks();
    track.onended = () => media === chosen && show(null);
    show(chosen);
    const all = kind === "camera" ? await navigator.mediaDevices.enumerateDevices() : [];
    const found = all.filter((device) => device.kind === "videoinput");
    fill(
      cameras,
      found.map(({ deviceId: value, label }) => h("option", { value }, label)),
    );
    Object.assign(cameras, { hidden: found.length < 2, value: track.getSettings().deviceId });
  }

  const button = (kind, text) => h("button", { type: "button", onclick: attempt(() => choose(kind)) }, icon(kind), text);
  cameras.onchange = attempt(() => choose("camera", cameras.value));
  signal.addEventListener("abort", () => release(media));
  return {
    element: h(".source", screen, h(".kinds", button("camera", "Camera"), button("screen", "Screen"), cameras)),
    take: () => [media, (media = null)][0],
  };
}
