// The newest frame that the models have seen, with their boxes.

import { api, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { broadcasts } from "./broadcast.js";
import { preview } from "./source.js";

const WAITING = {
  waiting: "Waiting for footage",
  receiving: "Footage is arriving, and the models are starting",
  interrupted: "No footage is arriving",
  ended: "Putting the recording together",
};

export function stage(review) {
  const { signal } = review;
  const [frame, waiting, own] = [h(".frame", { hidden: true }), h("p.doing"), h(".own-camera")];
  const stamp = h("p.chip");
  const back = h("button.link", { onclick: () => review.seek(review.duration) }, "Back to now");
  const aside = h("p.chip.notice", "Earlier footage can be played once the feed has ended.", back);
  let [shown, isLoading, address] = [0, false];

  async function load() {
    const { duration } = review.feed.case;
    if (isLoading || duration === shown || review.feed.feed === "ended" || document.hidden) return;
    [shown, isLoading] = [duration, true];
    try {
      const shapes = (unsure) =>
        api(review.path(`/shapes?start=${Math.max(0, duration - 0.01)}&end=${duration}&unsure=${unsure}`), { signal });
      const picture = request(review.path("/live/picture"), { signal }).then((response) => response.blob());
      const [blob, sure, unsure] = await Promise.all([picture, shapes(false), shapes(true)]);
      URL.revokeObjectURL(address);
      const image = h("img", { src: (address = URL.createObjectURL(blob)), alt: "The newest frame" });
      await image.decode();
      frame.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
      const all = [...unsure.map((shape) => ({ ...shape, unsure: true })), ...sure];
      const boxes = all.filter(({ task }) => task === "detection").map((shape) => box(review, shape));
      fill(frame, image, h(".boxes", boxes)).hidden = false;
      waiting.hidden = true;
      fill(stamp, clock(duration));
    } catch {
      // The next frame comes in a moment.
    }
    isLoading = false;
  }

  review.watch("feed", () => {
    const { feed } = review.feed;
    const media = broadcasts.get(review.case.id)?.media;
    if (waiting.textContent !== WAITING[feed]) fill(waiting, h("i.spinner"), WAITING[feed]);
    if (own.firstChild?.srcObject !== media) fill(own, media && [preview(media), h("span", "Sending")]);
    frame.classList.toggle("stale", feed !== "receiving");
    load();
  });
  review.watch("time", () => (aside.hidden = review.isFollowing));
  signal.addEventListener("abort", () => URL.revokeObjectURL(address));
  return h(".stage", frame, waiting, h(".corner.top", stamp), aside, own);
}

function box(review, { task, label, box: [x1, y1, x2, y2], unsure }) {
  const lane = review.lane(task, label);
  const sides = { left: x1, top: y1, width: x2 - x1, height: y2 - y1 };
  const style = Object.fromEntries(Object.entries(sides).map(([side, share]) => [side, `${100 * share}%`]));
  const name = lane && h("span", lane.name, unsure && "?");
  return lane && h(unsure ? ".box.unsure" : ".box", { style: { ...style, "--colour": lane.colour } }, name);
}
