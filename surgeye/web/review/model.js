// The language model's set-up, which takes minutes on a first start.

import { api, poll } from "../lib/api.js";
import { fill, h, icon } from "../lib/dom.js";
import { meter } from "../lib/parts.js";

const POLL_SECONDS = { preparing: 1, failed: 3, ready: 30 };

/** Empty while the model is ready. The page does not wait for it. */
export function modelStatus(signal) {
  const element = h(".model-status");
  let shown = { state: "preparing" };

  async function update() {
    const model = await api("/v1/model", { signal });
    if (JSON.stringify(model) === JSON.stringify(shown)) return; // Or a screen reader would repeat the alert.
    shown = model;
    fill(
      element,
      model.state === "preparing" && [
        h("b", "Setting up the language model"),
        meter(model.detail || "Starting", model.progress || null),
        h("p", "Questions wait for it. Everything else works now."),
      ],
      model.state === "failed" && [
        h("b", "The language model could not be set up"),
        h("p.error", { role: "alert" }, icon("alert"), h("span", model.detail)),
      ],
    );
    element.title = model.name ?? "";
  }

  update().catch(() => {});
  poll(signal, () => POLL_SECONDS[shown.state], update);
  return element;
}
