// The first page: upload, the sample, and every case with its progress.

import { api, casePath, poll, sleep } from "../lib/api.js";
import { emptyState, fill, h, icon, iconButton, setTitle } from "../lib/dom.js";
import { attempt, confirm } from "../lib/feedback.js";
import { clock } from "../lib/format.js";
import { analysisMeter, isRunning, ribbon } from "../lib/parts.js";
import { uploadEvents, uploads } from "../lib/uploads.js";
import { caseLink, remember } from "../library/address.js";
import { detailMenus, pages, select } from "../library/controls.js";
import { editButton, importDetails } from "../library/details.js";
import { phasesOf } from "../library/phases.js";
import { factsOf, filtersOf, found, keysOf, ordersOf, shownDetails } from "../library/search.js";
import { dropzone } from "./dropzone.js";
import { uploadList } from "./uploading.js";

const PAGE = 50;

export async function casesView({ query, signal }) {
  let cases = await api("/v1/cases", { signal });
  let [noted, menusFor] = [new Map(), null];
  const [rows, phases] = [new Map(), new Map()];
  const [list, menus] = [h("ul.rows"), h(".choosers")];
  const [count, rest] = [h("span.count"), h("div")];
  const search = h("input", {
    type: "search",
    value: query.get("q") ?? "",
    placeholder: "Search",
    ariaLabel: "Search cases",
    oninput: () => (remember(query, { q: search.value, page: null }), render(), searchNotes()),
  });
  const sample = cases.find((item) => item.id === "sample");
  const offer = sample && (await sampleOffer(sample, signal));

  function render() {
    const matches = found(cases, query, noted);
    const [slice, turner] = pages(query, matches.length, PAGE, () => (render(), menus.scrollIntoView()));
    const page = matches.slice(...slice);
    place(list, page.map(rowOfCase));
    count.textContent = matches.length < cases.length ? `${matches.length} of ${cases.length}` : cases.length || "";
    const after = [turner, !matches.length && !uploads.size && nothing(cases.length)].filter(Boolean);
    if (after.map((each) => each.textContent).join("") !== rest.textContent) fill(rest, after);
    if (!cases.some((item) => item.id === "sample")) offer?.remove();
    loadRibbons(page);
  }

  /** They are rebuilt only when their options change, so that an open one stays open. */
  function renderMenus() {
    const [filters, orders] = [filtersOf(cases), ordersOf(cases)];
    const version = JSON.stringify([filters, orders, cases.length > 0]);
    if (version === menusFor) return;
    menusFor = version;
    const sort = select(
      "Order",
      orders,
      query.get("sort"),
      (sort) => (remember(query, { sort, page: null }), render()),
    );
    const sheet = h("button", { onclick: () => importDetails(refresh) }, icon("upload"), "Import details");
    fill(menus, cases.length > 0 && [sort, detailMenus(query, filters, render), h(".end", sheet)]);
  }

  /** A row is rebuilt only when more than its progress changes, so that its buttons keep focus and clicks. */
  function rowOfCase(item) {
    const [own, note] = [phases.get(item.id), noted.get(item.id)];
    const version = JSON.stringify({ ...item, progress: 0, phases: Boolean(own), note });
    if (rows.get(item.id)?.version !== version) {
      rows.set(item.id, { version, row: caseRow(item, own, note, refresh, () => keysOf(cases)) });
    }
    const { row } = rows.get(item.id);
    if (isRunning(item)) fill(row.querySelector(".state"), analysisMeter(item));
    return row;
  }

  async function refresh() {
    cases = await api("/v1/cases", { signal });
    for (const item of cases) if (item.status !== "ready") phases.delete(item.id);
    renderMenus();
    render();
  }

  async function loadRibbons(page) {
    const ids = page.filter((item) => item.status === "ready" && !phases.has(item.id)).map((item) => item.id);
    if (!ids.length) return;
    for (const id of ids) phases.set(id, null);
    for (const [id, own] of await phasesOf(ids, signal)) phases.set(id, own);
    if (!signal.aborted) render();
  }

  async function searchNotes() {
    const text = search.value.trim();
    if (text) await sleep(0.25);
    if (text !== search.value.trim()) return;
    const notes = text ? await api(`/v1/notes?${new URLSearchParams({ q: text })}`, { signal }).catch(() => []) : [];
    if (text !== search.value.trim() || signal.aborted) return;
    noted = new Map(notes.reverse().map((note) => [note.case_id, note]));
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
  renderMenus();
  render();
  searchNotes();
  return h(
    ".page",
    h(".welcome", dropzone(signal), offer),
    h("header.heading", h("h1", "Cases", count), h("label.search", icon("search"), search)),
    menus,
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
    ? emptyState("search", "No case matches", "Search for anything that a row shows, an id, or the text of a note.")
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

function caseRow(item, phases, note, refresh, keys) {
  const post = (action) => attempt(() => api(casePath(item.id, action), { method: "POST" }).then(refresh));
  const remove = () =>
    confirm(
      "Delete this case?",
      `“${item.name}” goes for good, with its footage, evidence, corrections and traces.`,
      "Delete",
      () => api(casePath(item.id), { method: "DELETE" }).then(refresh),
    );
  const details = shownDetails(item).map(([key, value]) => h("span", h("i", key), " ", value, " "));
  const failed = item.status === "failed";
  return h(
    "li.case",
    h(
      ".about",
      h("a.title", { href: caseLink(item.id) }, item.name),
      h("p", factsOf(item).join(" · ")),
      details.length > 0 && h("p.particulars", details),
      note &&
        h(
          "p",
          h("a.noted", { href: `${caseLink(item.id, note.time)}&panel=notes` }, `${clock(note.time)} ${note.text}`),
        ),
    ),
    h(
      ".state",
      failed ? failure(item.error) : phases ? ribbon(phases, item.duration) : h("span.badge", icon("check"), "Ready"),
    ),
    h(
      ".actions",
      isRunning(item) && item.status !== "live" && h("button.quiet", { onclick: post("/cancel") }, "Cancel"),
      failed && h("button.quiet", { onclick: post("/retry") }, "Resume"),
      editButton(item, refresh, keys),
      iconButton("trash", `Delete ${item.name}`, remove),
    ),
  );
}

const failure = (text) => h("p.error", icon("alert"), h("span", text));
