// A view's state lives in its address, so that a reload, Back and a shared link all show the same.

/** Sets parameters without adding to the history. An empty value removes one, and an array repeats it. */
export function remember(query, changes) {
  change(query, changes);
  history.replaceState(history.state, "", addressOf(query));
}

export const changed = (query, changes) => change(new URLSearchParams(query), changes);

/** This address, with some parameters changed. */
export const linkTo = (query, changes) => addressOf(changed(query, changes));

const addressOf = (query) => `${location.pathname}${query.size ? `?${query}` : ""}`;

function change(query, changes) {
  for (const [key, values] of Object.entries(changes)) {
    query.delete(key);
    for (const value of [values].flat()) if (value) query.append(key, value);
  }
  return query;
}

export const caseLink = (id, time) => `/cases/${encodeURIComponent(id)}${time == null ? "" : `?t=${time}`}`;
