// Keeps watch on the server from every view: says when it is gone, and empties the page when the session ends.

import { api, poll, trouble } from "./api.js";
import { emptyState, fill, h } from "./dom.js";
import { notice } from "./feedback.js";

const CHECK_SECONDS = 5;
const PATIENCE_SECONDS = 20;
const STALE = "What you see may be out of date. This page keeps trying.";

/** `leave` ends the view that is on show. */
export function watchSession(leave) {
  const [main, form] = [document.querySelector("main"), document.querySelector("#signout")];
  const tabs = new BroadcastChannel("session");
  const watching = new AbortController();
  let [isChecking, told] = [false, null];

  async function check() {
    if (isChecking || watching.signal.aborted) return;
    isChecking = true;
    try {
      const session = await api("/session", { signal: AbortSignal.timeout(PATIENCE_SECONDS * 1000) });
      form.hidden = !session.signed_in;
      tell(session.stalled ? "No worker is running, so cases are not being analysed." : null);
    } catch (error) {
      const cause = error.name === "TimeoutError" ? "The server is not answering." : error.message;
      if (error.status !== 401) tell(`${cause} ${STALE}`);
    }
    isChecking = false;
  }

  function tell(text) {
    if (text !== told) notice("server", (told = text), { failed: true });
  }

  /** The cases go first, as the user can call the reload off to let an upload finish. */
  function end() {
    watching.abort();
    leave();
    const signIn = h("button", { onclick: () => location.reload() }, "Sign in");
    fill(main, emptyState("alert", "Signed out", "This session has ended.", signIn));
    for (const messages of document.querySelectorAll("#messages > *")) fill(messages);
    document.title = "SurgEye";
    location.reload(); // The server answers with its sign-in page, which leads back here.
  }

  /** By the time that this page is left, the server has ended the session. The next user gets no draft, and no Back. */
  function signedOut() {
    tabs.postMessage("signedout");
    sessionStorage.clear();
    fill(main);
  }

  trouble.addEventListener("signedout", end, { once: true });
  trouble.addEventListener("outage", check);
  tabs.onmessage = () => (sessionStorage.clear(), check());
  document.addEventListener("visibilitychange", () => document.hidden || check());
  form.onsubmit = () => addEventListener("pagehide", signedOut, { once: true });
  check();
  poll(watching.signal, () => CHECK_SECONDS, check);
}
