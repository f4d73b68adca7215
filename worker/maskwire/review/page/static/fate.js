// What became of an item that no longer waits.

import { call } from "./api.js";
import { fromNow } from "./format.js";

const DID = { approve: "approved it", correct: "corrected it", drop: "dropped it", wording: "approved its wording" };

export function firstVerdict({ action, by, at }) {
  if (action === "expire") return `It expired ${fromNow(at)}, and was published with its doubtful words masked.`;
  if (by === "(expiry)") return `It expired ${fromNow(at)}, and was dropped.`;
  if (by === "(forget)") return `Its person was forgotten ${fromNow(at)}, so it was dropped.`;
  return `${by} was first, and ${DID[action] ?? "decided it"} ${fromNow(at)}.`;
}

/** Resolves to a sentence, or to "" if the item still waits. */
export async function fateOf(id) {
  try {
    const { waiting, verdict } = await call("GET", `items/${encodeURIComponent(id)}`);
    if (waiting) return "";
    return verdict ? firstVerdict(verdict) : "It is past its age, and has been settled.";
  } catch (error) {
    if (error.status !== 404) throw error;
    return "It is no longer in the review topic.";
  }
}
