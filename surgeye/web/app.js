// Shows the view that the address names. A view gets a signal, which aborts when the user leaves it.

import { emptyState, h, setTitle } from "./lib/dom.js";
import { watchSession } from "./lib/session.js";
import { casesView } from "./views/cases.js";
import { compareView } from "./views/compare.js";
import { goLiveView } from "./views/go-live.js";
import { operativeNoteView } from "./views/operative-note.js";
import { reelView } from "./views/reel.js";
import { reviewView } from "./views/review.js";
import { traceView } from "./views/trace.js";
import { tracesView } from "./views/traces.js";

const ROUTES = [
  [/^\/(?:cases)?$/, "cases", casesView],
  [/^\/cases\/([^/]+)$/, "cases", reviewView],
  [/^\/cases\/([^/]+)\/operative-note$/, "cases", operativeNoteView],
  [/^\/live$/, "live", goLiveView],
  [/^\/compare$/, "compare", compareView],
  [/^\/reel$/, "compare", reelView],
  [/^\/traces$/, "traces", tracesView],
  [/^\/traces\/([^/]+)$/, "traces", traceView],
];

const main = document.querySelector("main");
const routeOf = (path) => ROUTES.find(([pattern]) => pattern.test(path));
let visit;

async function show() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [pattern, section, view] = routeOf(location.pathname) ?? [/^/, null, nowhere];
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  main.ariaBusy = "true";
  const id = pattern.exec(location.pathname)[1];
  const query = new URLSearchParams(location.search);
  const page = await view({ id, query, signal }).catch((error) => signal.aborted || failure(error));
  if (signal.aborted) return;
  main.ariaBusy = null;
  main.replaceChildren(page);
  scrollTo(0, 0);
}

async function nowhere() {
  throw Object.assign(new Error("There is no page at this address."), { status: 404 });
}

function failure(error) {
  const missing = error.status === 404;
  const title = missing ? "Not found" : "This page could not load";
  setTitle(title);
  const action = missing ? h("a.button", { href: "/" }, "Back to cases") : h("button", { onclick: show }, "Try again");
  return emptyState("alert", title, error.message, action);
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  const special = event.metaKey || event.ctrlKey || event.shiftKey || link?.target || link?.hasAttribute("download");
  if (!link || special || link.origin !== location.origin || !routeOf(link.pathname)) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  show();
});
addEventListener("popstate", show);
// A click can put another control under the pointer, such as Resume for Cancel. A double-click must not press that.
let pressed;
function guardDoubleClick(event) {
  const control = event.target.closest("button, a");
  if (event.detail <= 1) pressed = control;
  else if (pressed && control !== pressed) (event.preventDefault(), event.stopImmediatePropagation());
}
addEventListener("click", guardDoubleClick, { capture: true });
// A file dropped beside the target would replace the page, and end any upload with it.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

show();
watchSession(() => visit.abort());
