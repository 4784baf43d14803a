// Talks to the server. Every failure becomes an Error whose message can be shown.

const UNREACHABLE = "The server cannot be reached. Check that it is still running.";

export const casePath = (id, rest = "") => `/v1/cases/${encodeURIComponent(id)}${rest}`;

/** Its events are `signedout` and `outage`, for the failures that concern every view. */
export const trouble = new EventTarget();

export function problem(status, body) {
  const isGone = !status || (status >= 502 && status <= 504); // A proxy answers for a server that is gone.
  if (isGone || status === 401) trouble.dispatchEvent(new Event(isGone ? "outage" : "signedout"));
  const message = body?.detail ?? (isGone ? UNREACHABLE : `The server answered with status ${status}.`);
  return Object.assign(new Error(message), { status });
}

/** A request that was called off fails with the reason for that. */
const interrupted = (signal) => () => Promise.reject(signal?.aborted ? signal.reason : problem(0));

export async function request(path, { json, ...options } = {}) {
  const sent = json && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(json) };
  const response = await fetch(path, { ...sent, ...options }).catch(interrupted(options.signal));
  if (!response.ok) throw problem(response.status, await response.json().catch(() => null));
  return response;
}

export const api = async (path, options) => (await request(path, options)).json();

/** Server-sent events as [name, data]. EventSource cannot POST. */
export async function* stream(path, options) {
  const reader = (await request(path, options)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const { value, done } = await reader.read().catch(interrupted(options.signal));
    if (done) return;
    const events = (rest + value).split("\n\n");
    rest = events.pop();
    for (const event of events) {
      const [, name, data] = /^event: (\w+)\ndata: (.*)$/s.exec(event) ?? [];
      if (name) yield [name, JSON.parse(data)];
    }
  }
}

/** Fetches first, so that a failure is a message and not a downloaded error. Gives the reply's headers. */
export async function download(path, options) {
  const response = await request(path, options);
  save(await response.blob(), /filename="(.*)"/.exec(response.headers.get("Content-Disposition"))[1]);
  return response.headers;
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

/** Runs `task` every so many seconds while the view is open and visible. It outlasts a server's restart. */
export async function poll(signal, seconds, task) {
  for (await sleep(seconds()); !signal.aborted; await sleep(seconds())) {
    if (!document.hidden) await task().catch(() => {});
  }
}
