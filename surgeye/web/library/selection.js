// The cases that the Compare page is about: a procedure, details, a condition and ticks, all kept in the address.

import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { attempt } from "../lib/feedback.js";
import { counted } from "../lib/format.js";
import { changed, remember } from "./address.js";
import { chosenDetails, detailMenus } from "./controls.js";

/** The parameters for the server, with `more` as [key, value]. */
export function selection(query, more = []) {
  const details = chosenDetails(query).map(
    ([key, value]) => `case[${JSON.stringify(key)}] == ${JSON.stringify(value)}`,
  );
  const where = [...details, query.get("where") && `(${query.get("where")})`].filter(Boolean).join(" and ");
  const toggled = query.getAll("toggled").map((id) => ["toggled", id]);
  const all = [["procedure", query.get("procedure")], ["where", where], ...toggled, ...more];
  return new URLSearchParams(all.filter(([, value]) => value));
}

function toggle(query, row) {
  const toggled = new Set(query.getAll("toggled"));
  if (!toggled.delete(row.case_id)) toggled.add(row.case_id);
  row.counted = !row.counted;
  remember(query, { toggled: [...toggled] });
}

export const tick = (query, row, ticked) =>
  h("input", {
    type: "checkbox",
    checked: row.counted,
    ariaLabel: `Count ${row.name} in the median`,
    onchange: () => (toggle(query, row), ticked()),
  });

/**
 * A part of the page that is drawn from the server's reply. `address(query)` says what to fetch, and `draw` gets the
 * reply and a function that changes parameters. A change that the server refuses is not kept.
 */
export async function fetched({ query, signal }, address, draw) {
  const [content, unknown] = [h("div"), h("p.note.apart")];
  let latest;

  async function update(changes = {}) {
    content.ariaBusy = "true";
    const request = (latest = api(address(changed(query, changes)), { signal }));
    const reply = await request.finally(() => request === latest && (content.ariaBusy = null));
    if (request !== latest) return reply;
    if (Object.keys(changes).length) remember(query, changes);
    const names = reply.cannot_tell;
    const more = names.length > 6 ? " and others" : "";
    fill(
      unknown,
      names.length > 0 &&
        `${counted(names.length, "case")} cannot tell, and ${names.length > 1 ? "are" : "is"} left out: ${names.slice(0, 6).join(", ")}${more}.`,
    );
    fill(content, draw(reply, update));
    return reply;
  }

  const first = await update();
  const field = h("input.code", {
    value: query.get("where") ?? "",
    ariaLabel: "Condition",
    placeholder: "Only where… seen(bipolar)",
  });
  const onsubmit = attempt(() => update({ where: field.value.trim(), page: null }));
  const filters = h(
    ".choosers",
    detailMenus(
      query,
      first.filters,
      attempt(() => update()),
    ),
    h("form.own", { onsubmit }, field, h("button", "Apply")),
  );
  return { reply: first, element: [filters, unknown, content] };
}
