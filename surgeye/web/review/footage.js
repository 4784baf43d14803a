// The picture under the overlays: the video, or single frames while a playable copy is being made.

import { api, sleep } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { percent } from "../lib/format.js";

export function footage(review, notice) {
  if (!review.case.width) {
    fill(notice, "No footage in this case");
    return h(".ground");
  }
  const { signal } = review;
  const holder = h(".footage");
  const still = stills(review);
  const playback = (method) => api(review.path("/playback"), { method, signal });

  async function start(needsCopy) {
    review.attach(null);
    try {
      let found = await playback(needsCopy ? "POST" : "GET");
      if (found.state === "needed") found = await playback("POST");
      while (found.state === "copying") {
        if (!still.isConnected) fill(holder, still) && review.emit("time");
        fill(
          notice,
          h("i.spinner"),
          `Making a playable copy${found.progress ? `, ${percent(found.progress)}` : ""}. Still frames until then.`,
        );
        await sleep(0.7);
        found = await playback("GET");
      }
      if (found.state === "failed") fail(`The playable copy failed. ${found.error}`);
      else play(found.state);
    } catch (error) {
      if (!signal.aborted) fail(error.message);
    }
  }

  function play(state) {
    const video = h("video", { muted: true, playsInline: true, preload: "auto", src: review.path(`/video?${state}`) });
    video.onloadedmetadata = () => {
      if (!video.videoWidth) return video.onerror(); // Only its sound could be decoded.
      fill(holder, video);
      fill(notice);
      review.attach(video);
    };
    video.onerror = () => (state === "original" ? start(true) : fail("This browser cannot play the video."));
    signal.addEventListener("abort", () => {
      video.onerror = null;
      video.removeAttribute("src"); // Or it would hold on to one of the browser's few connections.
      video.load();
    });
  }

  function fail(message) {
    fill(holder, still);
    fill(notice, message, h("button.link", { onclick: () => start(true) }, "Try again"));
    review.attach(null);
  }

  start(false);
  return holder;
}

/** An image that follows the playhead, with one request at a time. */
function stills(review) {
  const image = h("img", { alt: "" });
  let shown;
  const follow = () => {
    const at = Math.floor(review.time);
    if (!image.parentNode || !image.complete || at === shown) return;
    shown = at;
    image.src = review.path(`/picture?at=${at}`);
  };
  image.onload = follow;
  review.watch("time", follow);
  return image;
}
