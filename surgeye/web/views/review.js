// One case: the player, its timeline and the panel beside them.

import { api, poll } from "../lib/api.js";
import { fill, h, icon, iconButton, setTitle } from "../lib/dom.js";
import { attempt, toast } from "../lib/feedback.js";
import { length } from "../lib/format.js";
import { analysisMeter, isRunning } from "../lib/parts.js";
import { keepInAddress } from "../review/address.js";
import { announceOthers, showCorrections } from "../review/corrections.js";
import { showExports } from "../review/exports.js";
import { listenToKeys, showKeys } from "../review/keys.js";
import { player } from "../review/player.js";
import { procedureButton, procedureNotice } from "../review/procedure.js";
import { Round } from "../review/round.js";
import { side } from "../review/side.js";
import { Review } from "../review/state.js";
import { timeline } from "../review/timeline.js";
import { liveView } from "./live.js";

export async function reviewView({ id, query, signal }) {
  const review = new Review(decodeURIComponent(id), signal);
  await review.refresh();
  if (review.case.status === "live") return liveView(review.case.id, signal);
  review.round = new Round(review);
  keepInAddress(review, query); // It leaves out `ask`, so a reload asks nothing twice.
  follow(review);
  announceOthers(review);
  listenToKeys(review);
  review.watch("evidence", () => setTitle(review.case.name));
  const head = h(".case-head", caseBar(review), procedureNotice(review));
  return h(".review", head, player(review), timeline(review), await side(review, query.get("ask")));
}

/** Keeps up with the analysis, and with other reviewers. */
function follow(review) {
  const gone = new AbortController();
  const check = () =>
    review.refresh().catch((error) => {
      if (error.status !== 404) throw error;
      gone.abort();
      toast("This case has been deleted.", { failed: true });
    });
  poll(AbortSignal.any([review.signal, gone.signal]), () => 2, check);
}

function caseBar(review) {
  const [title, duration] = [h("h1"), h("span")];
  const [progress, control] = [h(".progress"), h(".control")];
  const corrections = h("button.quiet", { onclick: () => showCorrections(review) });
  const post = (action) => attempt(() => api(review.path(action), { method: "POST" }).then(() => review.refresh()));
  const cancel = h("button.quiet", { onclick: post("/cancel") }, "Cancel");
  const resume = h("button.quiet", { onclick: post("/retry") }, "Resume");

  review.watch("evidence", () => {
    const { name, status, error } = review.case;
    title.title = title.textContent = name;
    duration.textContent = ` · ${length(review.duration)}`;
    const [running, failed, count] = [isRunning(review.case), status === "failed", review.corrections.length];
    fill(
      progress,
      running && analysisMeter(review.case),
      failed && h("p.error", { title: error }, icon("alert"), h("span", error)),
    );
    [cancel.hidden, resume.hidden] = [!running, !failed];
    fill(corrections, icon("edit"), "Corrections", count > 0 && h("span.count", count));
  });
  return h(
    "header.case-bar",
    title,
    h("p.note.about-case", procedureButton(review), duration),
    progress,
    fill(
      control,
      cancel,
      resume,
      corrections,
      h("a.button.quiet", { href: `${location.pathname}/operative-note` }, icon("page"), "Operative note"),
      h("button.quiet", { onclick: () => showExports(review) }, icon("download"), "Export"),
      h(".keys-help", iconButton("keyboard", "Keyboard shortcuts", showKeys)),
    ),
  );
}
