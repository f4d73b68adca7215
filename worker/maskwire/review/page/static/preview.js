// The event as analytics would get it. The service masks it, under the workers' policy.

import { call } from "./api.js";
import { byId, directed, element, fill } from "./dom.js";
import { indented } from "./format.js";
import { shown } from "./text.js";

const PLACEHOLDER = /(<[A-Z][A-Z0-9_]*(?::[^<>\s]{1,200})?>)/;
const STRING = /"([^"\\]*(?:\\.[^"\\]*)*)"/;
// Holding a key to run down the list should not ask for a preview of every message on the way.
const DELAY_MS = 80;
const RETRY_MS = 2000;

let timer;
let shownId;

/** Tries until the service answers. `onAnswer` is told each time whether the reviewer now has a preview. */
export function showPreview({ id, path }, verdict, onAnswer, delay = DELAY_MS) {
  const preview = byId("preview");
  if (id !== shownId) preview.replaceChildren();
  shownId = id;
  preview.setAttribute("aria-busy", true);
  clearTimeout(timer);
  const mine = setTimeout(async () => {
    const { event, error } = await call("POST", `items/${encodeURIComponent(id)}/preview`, verdict).catch((error) => ({ error }));
    if (timer !== mine) return;
    const failed = Boolean(error) && ![400, 404, 409].includes(error.status);
    if (error) fill(preview, [shown(`No preview. ${error.message}${failed ? " Trying again…" : ""}`, "span", "problem")]);
    else showEvent(event, path);
    onAnswer(!failed);
    if (failed) showPreview({ id, path }, verdict, onAnswer, RETRY_MS);
    preview.setAttribute("aria-busy", false);
  }, delay);
  timer = mine;
}

export function stopPreview() {
  clearTimeout(timer);
  timer = shownId = undefined;
}

/** Shows an event's JSON, scrolled to the field at `path`. */
export function showEvent(event, path = "") {
  const preview = byId("preview");
  const nodes = indented(event)
    .split(STRING)
    .flatMap((piece, place) => (place % 2 ? ['"', string(piece), '"'] : [piece]));
  // Each step's key stands after that of the step before.
  let place = 0;
  for (const step of path.split(".")) {
    place = Math.max(place, nodes.findIndex((node, at) => at >= place && node.textContent === step));
  }
  preview.setAttribute("aria-busy", false);
  fill(preview, nodes);
  // The pane may still be hidden.
  requestAnimationFrame(() => (preview.scrollTop = (nodes[place].offsetTop ?? 0) - preview.clientHeight / 3));
}

/** Each string has a direction of its own, which placeholders do not decide. */
function string(content) {
  const pieces = content.split(PLACEHOLDER);
  const nodes = pieces.map((piece, place) => (place % 2 ? directed(shown(piece, "span", "placeholder"), "ltr") : shown(piece)));
  return fill(element("bdi"), nodes);
}
