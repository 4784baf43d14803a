// The first page: upload, the sample, and every case with its progress.

import { api, casePath, poll } from "../lib/api.js";
import { emptyState, fill, h, icon, iconButton, setTitle } from "../lib/dom.js";
import { attempt, confirm } from "../lib/feedback.js";
import { date, length, name } from "../lib/format.js";
import { analysisMeter, isRunning, ribbon } from "../lib/parts.js";
import { uploadEvents, uploads } from "../lib/uploads.js";
import { dropzone } from "./dropzone.js";
import { uploadList } from "./uploading.js";

const PAGE = 100;

export async function casesView({ signal }) {
  let cases = await api("/v1/cases", { signal });
  let phases = new Map();
  let limit = PAGE;
  const rows = new Map();
  const list = h("ul.rows");
  const [count, rest] = [h("span.count"), h("div")];
  const search = h("input", { type: "search", placeholder: "Search", ariaLabel: "Search cases", oninput: render });
  const sample = cases.find((item) => item.id === "sample");
  const offer = sample && (await sampleOffer(sample, signal));

  function render() {
    const words = search.value.toLowerCase().split(/\s+/);
    const text = (item) => `${item.name} ${procedureOf(item)} ${item.id} ${item.status}`.toLowerCase();
    const found = cases.filter((item) => words.every((word) => text(item).includes(word)));
    place(list, found.slice(0, limit).map(rowOfCase));
    count.textContent = cases.length || "";
    const more = h("button.more", { onclick: () => ((limit += PAGE), render()) }, "Show more");
    fill(rest, found.length > limit && more, !found.length && !uploads.size && nothing(cases.length));
    if (!cases.some((item) => item.id === "sample")) offer?.remove();
  }

  function rowOfCase(item) {
    const state = { ...item, progress: 0, phases: phases.has(item.id) };
    const build = () => caseRow(item, phases.get(item.id), refresh);
    return rowFor(item.id, state, build, isRunning(item) && analysisMeter(item));
  }

  /** A row is rebuilt only when more than its progress changes, so that its buttons keep focus and clicks. */
  function rowFor(key, state, build, progress) {
    const version = JSON.stringify(state);
    if (rows.get(key)?.version !== version) rows.set(key, { version, row: build() });
    const { row } = rows.get(key);
    if (progress) fill(row.querySelector(".state"), progress);
    return row;
  }

  async function refresh() {
    const ready = () => cases.filter((item) => item.status === "ready").length;
    const before = ready();
    cases = await api("/v1/cases", { signal });
    render();
    if (ready() > before) await loadRibbons();
  }

  async function loadRibbons() {
    const cohort = await api("/v1/cohort", { signal }).catch(() => []); // The list is complete without them.
    phases = new Map(cohort.map((entry) => [entry.case.id, entry.phases]));
    render();
  }

  let idle = 0;
  poll(
    signal,
    () => 1,
    async () => (cases.some(isRunning) || ++idle % 10 === 0) && refresh(),
  );
  uploadEvents.addEventListener("change", render, { signal });
  uploadEvents.addEventListener("stored", () => attempt(refresh)(), { signal });
  setTitle("Cases");
  render();
  loadRibbons();
  return h(
    ".page",
    h(".welcome", dropzone(signal), offer),
    h("header.heading", h("h1", "Cases", count), h("label.search", icon("search"), search)),
    uploadList(signal),
    list,
    rest,
  );
}

function place(list, rows) {
  if (rows.length !== list.children.length || rows.some((row, index) => row !== list.children[index])) fill(list, rows);
}

const nothing = (searched) =>
  searched
    ? emptyState("search", "No case matches", "Search by file name, procedure, status or id.")
    : emptyState("upload", "No cases yet", "Recordings that you upload appear here while they are analysed.");

async function sampleOffer(sample, signal) {
  const { tasks, suggestions } = await api(casePath(sample.id, "/lanes"), { signal });
  const phases = tasks.find((task) => task.exclusive);
  const ask = (question) =>
    h("a.suggestion", { href: `/cases/sample?${new URLSearchParams({ ask: question })}` }, question);
  return h(
    "section.sample",
    h("h2", "No recording at hand? Ask the sample case."),
    h("p", "What the models found in one whole operation, without its footage."),
    phases && ribbon(phases, sample.duration, { href: (time) => `/cases/sample?t=${time}` }),
    h(".suggestions", suggestions.slice(0, 4).map(ask)),
  );
}

function procedureOf({ procedure, recognition }) {
  if (procedure || recognition?.verdict === "recognised") return name(procedure ?? recognition.procedure);
  return recognition && recognition.verdict !== "pending" ? "Procedure not recognised" : "";
}

function caseRow(item, phases, refresh) {
  const post = (action) => attempt(() => api(casePath(item.id, action), { method: "POST" }).then(refresh));
  const remove = () =>
    confirm(
      "Delete this case?",
      `“${item.name}” goes for good, with its footage, evidence, corrections and traces.`,
      "Delete",
      () => api(casePath(item.id), { method: "DELETE" }).then(refresh),
    );
  const facts = [
    procedureOf(item),
    length(item.duration),
    !item.width && "No footage",
    date(item.created_at),
  ];
  const failed = item.status === "failed";
  return h(
    "li.case",
    h(
      ".about",
      h("a.title", { href: `/cases/${encodeURIComponent(item.id)}` }, item.name),
      h("p", facts.filter(Boolean).join(" · ")),
    ),
    h(
      ".state",
      failed ? failure(item.error) : phases ? ribbon(phases, item.duration) : h("span.badge", icon("check"), "Ready"),
    ),
    h(
      ".actions",
      isRunning(item) && h("button.quiet", { onclick: post("/cancel") }, "Cancel"),
      failed && h("button.quiet", { onclick: post("/retry") }, "Resume"),
      iconButton("trash", `Delete ${item.name}`, remove),
    ),
  );
}

const failure = (text) => h("p.error", icon("alert"), h("span", text));
