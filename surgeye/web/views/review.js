// One case: the player, its timeline and the chat.

import { api, casePath, poll } from "../lib/api.js";
import { fill, h, icon, iconButton, setTitle } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { length } from "../lib/format.js";
import { analysisMeter, isRunning } from "../lib/parts.js";
import { chat } from "../review/chat.js";
import { showCorrections } from "../review/corrections.js";
import { showExports } from "../review/exports.js";
import { listenToKeys, showKeys } from "../review/keys.js";
import { player } from "../review/player.js";
import { procedureButton, procedureNotice } from "../review/procedure.js";
import { Round } from "../review/round.js";
import { Review } from "../review/state.js";
import { timeline } from "../review/timeline.js";

export async function reviewView({ id, query, signal }) {
  const path = casePath(decodeURIComponent(id));
  const [item, evidence] = await Promise.all([api(path, { signal }), api(`${path}/lanes`, { signal })]);
  const review = new Review(item, evidence, signal);
  review.round = new Round(review);
  review.seek(query.has("t") ? Number(query.get("t")) || 0 : review.openingTime);
  history.replaceState(null, "", location.pathname + (query.has("t") ? `?t=${review.time}` : "")); // A reload asks nothing again.
  poll(
    signal,
    () => 2,
    async () => isRunning(review.case) && review.refresh(),
  );
  listenToKeys(review);
  setTitle(item.name);
  const head = h(".case-head", caseBar(review), procedureNotice(review));
  return h(".review", head, player(review), timeline(review), await chat(review, query.get("ask")));
}

function caseBar(review) {
  const item = review.case;
  const [progress, control] = [h(".progress"), h(".control")];
  const corrections = h("button.quiet", { onclick: () => showCorrections(review) });
  const post = (action) => attempt(() => api(review.path(action), { method: "POST" }).then(() => review.refresh()));
  const cancel = h("button.quiet", { onclick: post("/cancel") }, "Cancel");
  const resume = h("button.quiet", { onclick: post("/retry") }, "Resume");

  review.watch("evidence", () => {
    const { status, error } = review.case;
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
    h("h1", { title: item.name }, item.name),
    h("p.note.about-case", procedureButton(review), ` · ${length(item.duration)}`),
    progress,
    fill(
      control,
      cancel,
      resume,
      corrections,
      h("button.quiet", { onclick: () => showExports(review) }, icon("download"), "Export"),
      iconButton("keyboard", "Keyboard shortcuts", showKeys),
    ),
  );
}
