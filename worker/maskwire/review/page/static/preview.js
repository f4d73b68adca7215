// The event as analytics would get it. The service masks it, under the workers' policy.

import { call } from "./api.js";
import { byId, fill } from "./dom.js";
import { indented } from "./format.js";
import { shown } from "./text.js";

const PLACEHOLDER = /(<[A-Z][A-Z0-9_]*(?::[^<>\s]{1,80})?>)/;
// Holding a key to run down the list should not ask for a preview of every message on the way.
const DELAY_MS = 80;

let timer;
let shownId;

export function showPreview(id, verdict) {
  const preview = byId("preview");
  if (id !== shownId) preview.replaceChildren();
  shownId = id;
  preview.setAttribute("aria-busy", true);
  clearTimeout(timer);
  const mine = setTimeout(async () => {
    const nodes = await call("POST", `items/${encodeURIComponent(id)}/preview`, verdict).then(
      (answer) => highlighted(answer.event),
      (error) => [shown(`No preview. ${error.message}`, "span", "problem")],
    );
    if (timer !== mine) return;
    fill(preview, nodes).setAttribute("aria-busy", false);
  }, DELAY_MS);
  timer = mine;
}

function highlighted(event) {
  const pieces = indented(event).split(PLACEHOLDER);
  return pieces.map((piece, place) => shown(piece, "span", place % 2 ? "placeholder" : ""));
}
