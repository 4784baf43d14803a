// Which procedure a case shows, why that leaves labels out, and naming it.

import { api } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { attempt, dialog } from "../lib/feedback.js";
import { name } from "../lib/format.js";
import { isRunning } from "../lib/parts.js";
import { settledName } from "../lib/procedures.js";

const isBeingRecognised = ({ case: item, procedure }) =>
  isRunning(item) && !procedure.name && ["pending", "assumed"].includes(procedure.basis);

function summary(review) {
  const { name: known, basis } = review.procedure;
  if (known) return basis === "named" ? name(known) : `${name(known)} (${basis})`;
  return isBeingRecognised(review) ? "Procedure not checked yet" : "Procedure not known";
}

export function procedureButton(review) {
  const button = h("button.link", { title: "Name the procedure", onclick: () => showNaming(review) });
  review.watch("evidence", () => fill(button, summary(review)));
  return button;
}

export function procedureNotice(review) {
  const text = h("span");
  const action = h("button", { onclick: () => showNaming(review) });
  const notice = h("p.caution.withheld", { role: "status" }, icon("question"), text, action);
  review.watch("evidence", () => {
    notice.hidden = !review.withheld || isBeingRecognised(review);
    if (text.textContent !== review.withheld) fill(text, review.withheld); // A screen reader would repeat it.
    fill(action, review.case.procedure ? "Change the name" : "Name the procedure");
  });
  return notice;
}

function showNaming(review) {
  const { procedure, recognition, width } = review.case;
  const known = recognition?.procedure ?? "cholecystectomy";
  const field = h("input", { value: procedure ? name(procedure) : "", maxLength: 200, autofocus: true });
  const save = async (typed) => {
    const settled = await settledName(typed);
    if (settled === undefined) return;
    await api(review.path(), { method: "PATCH", json: { procedure: settled || null } });
    await review.refresh();
    box.close();
  };
  const shortcut = h("button", { type: "button", onclick: attempt(() => save(known)) }, `Use ${name(known).toLowerCase()}`);
  const box = dialog(
    "Which procedure is this?",
    h(
      "form.naming",
      { onsubmit: attempt(() => save(field.value.trim())) },
      h(
        "p",
        "A model's labels are used only for the procedures that it learnt them from.",
        width && " The case is then analysed for the one that you name. Leave the name empty to have it recognised.",
      ),
      h("label.field", "Procedure", field),
      h("footer", review.procedure.name !== known && shortcut, h("button.primary", "Save")),
    ),
  );
}
