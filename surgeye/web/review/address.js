// Keeps the playhead, "now", the conversation and the panel in the address, so that a reload or a link restores them.

const PANELS = ["chat", "notes", "labels"];

export function keepInAddress(review, query) {
  const seconds = (key) => (query.get(key) && Number(query.get(key)) >= 0 ? Number(query.get(key)) : null);
  review.seek(seconds("t") ?? seconds("now") ?? review.openingTime);
  if (seconds("now") !== null) review.setNow(Math.min(seconds("now"), review.duration));
  review.conversation = query.get("conversation")?.slice(0, 128) || null;
  review.panel = PANELS.find((panel) => panel === query.get("panel")) ?? "chat";
  const [path, opening] = [location.pathname, query.has("t") ? null : review.time];

  function write() {
    const rounded = (time) => (time === null ? null : Math.round(time * 1000) / 1000);
    const kept = Object.entries({
      t: review.time === opening && review.now === null ? null : rounded(review.time),
      now: rounded(review.now),
      conversation: review.conversation,
      panel: review.panel === "chat" ? null : review.panel,
    }).filter(([, value]) => value !== null);
    const search = kept.length ? `?${new URLSearchParams(kept)}` : "";
    if (location.pathname === path && location.search !== search)
      history.replaceState(history.state, "", path + search);
  }

  // Browsers limit how often an address may change, so it does at the end of a gesture, and once a second in play.
  const { signal } = review;
  for (const type of ["click", "pointerup", "keyup", "change"]) document.addEventListener(type, write, { signal });
  const timer = setInterval(write, 1000);
  signal.addEventListener("abort", () => clearInterval(timer));
  write();
}
