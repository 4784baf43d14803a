// Makes a teaching reel: choose a moment, see what each case would give, then cut, watch and save it.

import { api, casePath, request, save } from "../lib/api.js";
import { emptyState, fill, h, icon, setTitle, toggle } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { clock, counted, length, span } from "../lib/format.js";
import { citationText } from "../lib/parts.js";

const MAX_CASES = 100;
const [SUGGESTED, PLACES] = [6, 4];

export async function reelView({ query, signal }) {
  const given = [...new Set(query.get("cases")?.split(",").filter(Boolean))];
  if (given.length > MAX_CASES) throw new Error(`A reel can have at most ${MAX_CASES} cases. Choose fewer.`);
  const cases = given.length
    ? await Promise.all(given.map((id) => api(casePath(id), { signal })))
    : (await api("/v1/cases", { signal })).filter((item) => item.width).slice(0, MAX_CASES);
  setTitle("Teaching reel");
  if (!cases.length) {
    const upload = h("a.button", { href: "/" }, "Upload a recording");
    return emptyState("play", "No footage yet", "A reel shows the same moment from several recordings.", upload);
  }

  const chosen = new Set(given);
  const form = settings(cases, query, await moments(cases, signal));
  const [screen, total, alert] = [h(".screen"), h("span.note", { role: "status" }), h("p.error", { role: "alert" })];
  const states = new Map(cases.map((item) => [item.id, h(".state")]));
  const make = h("button.primary", { type: "button", onclick: attempt(cut) }, icon("clip"), "Make the reel");
  const options = () => ({ ...form.values(), case_ids: cases.map(({ id }) => id).filter((id) => chosen.has(id)) });
  let planning, cutting;

  /** A video on show or under way belongs to the settings as they were. */
  function discard() {
    cutting?.abort();
    fill(screen);
  }

  async function plan() {
    discard();
    planning?.abort();
    const json = { ...options(), title: null, caption: [] };
    const own = AbortSignal.any([signal, (planning = new AbortController()).signal]);
    const { query, before, after } = json;
    history.replaceState(null, "", `/reel?${new URLSearchParams({ cases: json.case_ids, query, before, after })}`);
    for (const part of [alert, ...states.values()]) fill(part);
    make.disabled = true;
    fill(total, !chosen.size ? "Tick the cases to include." : !query && "Choose a moment.");
    if (!chosen.size || !query || !form.element.reportValidity()) return;
    fill(total, h("span.spinner"), "Finding the moment, and analysing what that needs");
    try {
      const reel = await api("/v1/reel/plan", { json, signal: own });
      for (const part of reel.parts) fill(states.get(part.case_id), included(part));
      for (const entry of reel.left_out) fill(states.get(entry.case_id), leftOut(entry));
      const seconds = reel.parts.reduce((sum, part) => sum + part.end - part.start, 0);
      fill(total, `${reel.parts.length} of ${counted(chosen.size, "case")}`, seconds > 0 && ` · ${length(seconds)}`);
      form.title.placeholder = reel.title;
      make.disabled = !reel.parts.length;
    } catch (error) {
      if (own.aborted) return;
      fill(total);
      fill(alert, icon("alert"), h("span", error.message));
    }
  }

  async function cut() {
    discard();
    const own = AbortSignal.any([signal, (cutting = new AbortController()).signal]);
    const reply = await request("/v1/reel", { json: options(), signal: own });
    const [blob, file] = [await reply.blob(), /filename="(.*)"/.exec(reply.headers.get("Content-Disposition"))[1]];
    const src = URL.createObjectURL(blob);
    own.addEventListener("abort", () => URL.revokeObjectURL(src));
    const download = h("button.primary", { onclick: () => save(blob, file) }, icon("download"), "Download");
    const video = h("video", { src, controls: true, playsInline: true });
    fill(screen, video, h("footer", h("span.note", "Watch it through before you share it."), download));
    screen.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  const row = (item) => {
    const onchange = ({ target }) => (target.checked ? chosen.add(item.id) : chosen.delete(item.id), plan());
    const tick = h("input", { type: "checkbox", checked: chosen.has(item.id), onchange });
    return h("li", h("label", tick, h("span.title", { title: item.name }, item.name)), states.get(item.id));
  };
  form.element.onchange = ({ target }) => (form.timing.includes(target) ? plan() : discard());
  form.moment.parentElement.after(alert);
  form.element.append(caution(), make);
  plan();
  return h(
    ".page.reel",
    h("header.heading", h("div", h("h1", "Teaching reel"), h("p.note", "The same moment from each case, in one video"))),
    h(
      ".columns",
      form.element,
      h("section", screen, h("header", h("h2", "Cases"), total), h("ul.rows", cases.map(row))),
    ),
  );
}

const capitalised = (key) => key.charAt(0).toUpperCase() + key.slice(1).replaceAll("_", " ");

function settings(cases, query, suggested) {
  const seconds = (key, usual) =>
    h("input", { type: "number", min: 0, max: 300, step: "any", required: true, value: query.get(key) ?? usual });
  const moment = h("input.code", { value: query.get("query") ?? "", placeholder: "start(clipper)", spellcheck: false });
  const [before, after, title] = [seconds("before", 5), seconds("after", 15), h("input", { maxLength: 200 })];
  const keys = [...new Set(cases.flatMap((item) => Object.keys(item.metadata).map(capitalised)))].sort();
  const details = [...keys, "name"].map((value) =>
    toggle(value === "name" ? "The case's name, which may be a patient's" : value, { value }),
  );
  const overlays = toggle("The evidence, with a legend");
  const suggestion = ([text, value]) => {
    const onclick = () => ((moment.value = value), moment.dispatchEvent(new Event("change", { bubbles: true })));
    return h("button.suggestion", { type: "button", onclick }, text);
  };
  const element = h(
    "form.panel",
    { onsubmit: (event) => event.preventDefault() },
    h("label.stacked", "The moment, as a query", moment),
    suggested.length > 0 && h(".suggestions", suggested.map(suggestion)),
    h(".sides", h("label.stacked", "Seconds before", before), h("label.stacked", "Seconds after", after)),
    h("label.stacked", "Title", title),
    h("fieldset.stacked", h("legend", "Show in the video"), details, overlays),
  );
  const values = () => ({
    query: moment.value.trim(),
    before: before.valueAsNumber,
    after: after.valueAsNumber,
    title: title.value,
    caption: details.filter(({ control }) => control.checked).map(({ control }) => control.value),
    overlays: overlays.control.checked,
  });
  return { element, moment, title, timing: [moment, before, after], values };
}

/** Where the phases and instruments of the first recording begin, as [text, query]. */
async function moments(cases, signal) {
  const first = cases.find((item) => item.width) ?? cases[0];
  const { tasks } = await api(casePath(first.id, "/lanes"), { signal });
  const found = (task) => task?.lanes.filter((lane) => lane.episodes.length).slice(0, SUGGESTED) ?? [];
  const start = ({ label }) => `start(${/^[a-z_]\w*$/i.test(label) ? label : JSON.stringify(label)})`;
  return [
    ...found(tasks.find((task) => task.exclusive))
      .filter((lane) => lane.episodes[0][0] > 0)
      .map((lane) => [`${lane.name} starts`, start(lane)]),
    ...found(tasks.find((task) => task.task === "detection")).map((lane) => [`${lane.name} appears`, start(lane)]),
  ];
}

const at = (entry, time) => `/cases/${encodeURIComponent(entry.case_id)}?t=${time}`;

const included = (part) => [
  h("span.badge.answered", icon("check"), `Case ${part.number}`),
  h(
    "a.citation",
    { href: at(part, part.moment), title: "Open the case at this moment" },
    h("b", clock(part.moment)),
    h("span", `shows ${span(part.start, part.end)}`),
  ),
];

const leftOut = (entry) => [
  h("span.badge.unavailable", icon("unavailable"), `Case ${entry.number} is left out`),
  h("p.note", entry.answer ?? entry.reason),
  entry.citations
    .slice(0, PLACES)
    .map((place) => h("a.citation.unsure", { href: at(entry, place.start) }, citationText(place))),
];

const caution = () =>
  h(
    "p.caution",
    "The reel has no sound or metadata of the recordings, and frames that the model takes for out-of-body are blanked. ",
    h("b", "This is not certified de-identification."),
  );
