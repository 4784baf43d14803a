// A case's conversations: the list to reopen one from, and the question that was under way when the page was left.

import { api } from "../lib/api.js";
import { emptyState, h } from "../lib/dom.js";
import { dialog } from "../lib/feedback.js";
import { counted, date } from "../lib/format.js";

/** The page names a conversation itself, so that it has an address before its first answer. */
export const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");

const get = (review, rest) => api(review.path(`/conversations${rest}`), { signal: review.signal });

export const latestId = async (review) => (await get(review, "?limit=1"))[0]?.id;

/** Without the attempts that failed and were made again. */
export async function turnsOf(review, id) {
  const turns = await get(review, `/${encodeURIComponent(id)}`);
  return turns.filter((turn, index) => turn.status !== "failed" || turns[index + 1]?.question !== turn.question);
}

export async function showConversations(review, current, open) {
  const row = ({ id, question, turns, updated_at: updated }) => {
    const href = `${location.pathname}?${new URLSearchParams({ conversation: id })}`;
    // A plain click keeps the playhead where it is.
    const onclick = (event) => {
      if (event.metaKey || event.ctrlKey || event.shiftKey) return;
      event.preventDefault();
      event.stopPropagation();
      box.close();
      open(id);
    };
    const facts = [counted(turns, "question"), date(updated), id === current && "Open now"].filter(Boolean);
    return h("li", h("a.about", { href, onclick }, h("span.title", question), h("p", facts.join(" · "))));
  };
  const all = await get(review, "?limit=1000");
  const none = emptyState("history", "No conversations yet", "Each conversation about this case is kept here.");
  const box = dialog("Conversations", all.length ? h("ul.options.conversations", all.map(row)) : none);
}

/** What this tab remembers of a case's chat across a reload. Setting null forgets it. */
export function remembered(review, what) {
  const key = `surgeye.${what}.${review.case.id}`;
  return {
    get: () => JSON.parse(sessionStorage.getItem(key)),
    set: (value) => (value ? sessionStorage.setItem(key, JSON.stringify(value)) : sessionStorage.removeItem(key)),
  };
}
