// Starting a live case from this browser, or from the command line.

import { api, poll } from "../lib/api.js";
import { fill, h, setTitle } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { date, length } from "../lib/format.js";
import { liveBadge } from "../lib/parts.js";
import { settledName } from "../lib/procedures.js";
import { Broadcast } from "../live/broadcast.js";
import { sourceChooser } from "../live/source.js";

const pageOf = ({ id }) => `/cases/${encodeURIComponent(id)}`;

export async function goLiveView({ signal }) {
  const [rows, heading] = [h("ul.rows"), h("header.heading", h("h1", "Live now"))];
  let shown;

  async function list() {
    const live = await api("/v1/live", { signal });
    heading.hidden = !live.length;
    if (shown !== (shown = JSON.stringify(live.map(({ id, name }) => [id, name])))) fill(rows, live.map(row));
    live.forEach((item, index) => fill(rows.children[index].querySelector("time"), length(item.duration)));
  }

  await list();
  poll(signal, () => 2, list);
  setTitle("Live");
  return h(
    ".page.narrow",
    heading,
    rows,
    h("header.heading", h("h1", "Follow an operation as it happens")),
    h(".go-live", fromBrowser(signal), fromStream()),
  );
}

const row = (item) =>
  h(
    "li.live-case",
    h(".about", h("a.title", { href: pageOf(item) }, item.name), h("p", `${date(item.created_at)} · `, h("time"))),
    liveBadge(),
  );

function fromBrowser(signal) {
  const start = h("button.primary", { disabled: true }, "Start");
  const source = sourceChooser(signal, (has) => (start.disabled = !has));
  const name = h("input", { maxLength: 255, placeholder: "The date and time" });
  const procedure = h("input", { maxLength: 200, placeholder: "Recognised from the footage" });
  const onsubmit = attempt(async () => {
    const settled = await settledName(procedure.value.trim());
    if (settled === undefined) return;
    const title = name.value.trim() || `Live ${date(Date.now() / 1000).replace(/\s/g, " ")}`;
    const item = await api("/v1/live", { json: { name: title, procedure: settled || null } });
    const media = source.take();
    if (media) new Broadcast(item.id, media);
    history.pushState(null, "", pageOf(item));
    dispatchEvent(new PopStateEvent("popstate"));
  });
  return h(
    "form.panel",
    { onsubmit },
    source.element,
    h(
      ".about-feed",
      h("h2", "From this browser"),
      h("p.note", "A capture card counts as a camera. Keep this tab open while it sends. No sound is recorded."),
      h("label", "Name", name),
      h("label", "Procedure", procedure),
      start,
    ),
  );
}

const fromStream = () =>
  h(
    "section.panel",
    h("h2", "From a stream, a capture device or a file"),
    h("p.note", "Run this on a machine that can reach the source. The case then appears here."),
    h("pre", `surgeye live rtsp://CAMERA/STREAM --server ${location.origin}`),
  );
