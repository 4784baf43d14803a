// A live case: the feed, what is going on now, the growing timeline, and the chat beside them.

import { api, casePath } from "../lib/api.js";
import { fill, h, icon, setTitle } from "../lib/dom.js";
import { attempt, dialog, notice, toast } from "../lib/feedback.js";
import { clock, length } from "../lib/format.js";
import { Broadcast, broadcasts } from "../live/broadcast.js";
import { now } from "../live/now.js";
import { sourceChooser } from "../live/source.js";
import { stage } from "../live/stage.js";
import { LiveReview } from "../live/state.js";
import { watches } from "../live/watches.js";
import { listenToKeys } from "../review/keys.js";
import { procedureButton, procedureNotice } from "../review/procedure.js";
import { Round } from "../review/round.js";
import { side } from "../review/side.js";
import { timeline } from "../review/timeline.js";

/** Seconds. */
const LATE = 6;
const CONDITIONS = { waiting: "Waiting", receiving: "Live", interrupted: "Interrupted", ended: "Finishing" };

export async function liveView(id, signal) {
  const review = new LiveReview(id, signal);
  [review.feed] = await Promise.all([api(casePath(id, "/live"), { signal }), review.refresh()]);
  review.round = new Round(review);
  listenToKeys(review);
  review.watch("evidence", () => setTitle(`Live: ${review.case.name}`));
  const panels = [
    h(".case-head", liveBar(review), procedureNotice(review)),
    h("section.player", stage(review), h(".beside", now(review), watches(review))),
    timeline(review),
  ];
  review.watch("evidence", () => grow(review.view, Math.max(review.duration, 1)));
  // The same address then shows the finished case, or that it is gone.
  const over = () => {
    if (signal.aborted) return;
    broadcasts.get(id)?.stop().then(() => notice(id, null));
    dispatchEvent(new PopStateEvent("popstate"));
  };
  const page = h(".review.is-live", panels, await side(review, null));
  review.follow(({ reading, time }) => toast(`A watch turned true at ${clock(time)}. ${reading}`)).then(over, over);
  return page;
}

/** A view of the whole case stays whole, and one of its newest part moves on. */
function grow(view, duration) {
  const [isWhole, isAtEnd] = [view.length >= view.duration, view.end >= view.duration - 0.01];
  view.duration = duration;
  view.show(isAtEnd ? duration : view.start, isWhole ? duration : view.length);
}

function liveBar(review) {
  const [title, condition, behind, problem] = [h("h1"), h("span", { role: "status" }), h("p"), h("p.error")];
  const resume = h("button", { onclick: () => showResuming(review) }, icon("camera"), "Resume here");
  const end = h("button", { onclick: () => showEnding(review) }, icon("stop"), "End feed");

  review.watch("feed evidence", () => {
    const { feed, behind: seconds } = review.feed;
    title.title = title.textContent = review.case.name;
    condition.className = `on-air ${feed}`;
    if (condition.textContent !== CONDITIONS[feed]) condition.textContent = CONDITIONS[feed];
    behind.className = seconds > LATE ? "behind late" : "behind";
    fill(behind, seconds != null && `${seconds < 10 ? `${seconds.toFixed(1)} s` : length(seconds)} behind`);
    fill(problem, review.feed.problem && [icon("alert"), h("span", { title: review.feed.problem }, review.feed.problem)]);
    resume.hidden = !["waiting", "interrupted"].includes(feed) || broadcasts.has(review.case.id);
    end.hidden = feed === "ended";
  });
  behind.title = "How long ago the newest analysed footage arrived";
  return h(
    "header.case-bar",
    condition,
    title,
    h("p.note.about-case", procedureButton(review)),
    h(".progress", problem),
    behind,
    h(".control", resume, end),
  );
}

function showEnding(review) {
  const end = attempt(async () => {
    await broadcasts.get(review.case.id)?.stop();
    await api(review.path("/live/end"), { method: "POST" });
    box.close();
  });
  const box = dialog(
    "End this feed?",
    h("p", "No more footage is taken, from any sender. The case is kept, and is read once more as a whole."),
    h(
      "footer",
      h("button", { autofocus: true, onclick: () => box.close() }, "Keep going"),
      h("button.primary", { onclick: end }, "End it"),
    ),
  );
}

function showResuming(review) {
  const closed = new AbortController();
  const start = h("button.primary", { disabled: true }, "Resume");
  const source = sourceChooser(AbortSignal.any([review.signal, closed.signal]), (has) => (start.disabled = !has));
  start.onclick = attempt(async () => {
    const { parts, elapsed, feed, case: item } = await api(review.path("/live"));
    if (feed === "receiving") throw new Error("Footage is arriving again from elsewhere.");
    new Broadcast(item.id, source.take(), { number: parts, start: Math.max(elapsed, item.duration) + 1 });
    notice(item.id, null);
    box.close();
  });
  const box = dialog("Resume from this browser", source.element, h("footer", start));
  box.addEventListener("close", () => closed.abort());
}
