// What became of an item that no longer waits.

import { call } from "./api.js";
import { fromNow } from "./format.js";

const DID = { approve: "approved it", correct: "corrected it", drop: "dropped it", wording: "approved its wording" };
export const FORGOTTEN = "Its person was forgotten";

/** `isOwn` says whether this tab sent the verdict with an id. */
export function firstVerdict({ action, by, at, verdict_id }, isOwn = () => false) {
  if (isOwn(verdict_id)) return `Your earlier verdict was taken, though its answer was lost: you ${DID[action]}.`;
  if (action === "expire") return `It expired ${fromNow(at)}, and was published with its doubtful words masked.`;
  if (by === "(expiry)") return `It expired ${fromNow(at)}, and was dropped.`;
  if (by === "(forget)") return `${FORGOTTEN} ${fromNow(at)}, so it was dropped.`;
  return `${by} was first, and ${DID[action] ?? "decided it"} ${fromNow(at)}.`;
}

/** Resolves to a sentence, or to "" if the item still waits. */
export async function fateOf(id, isOwn) {
  try {
    const { waiting, verdict } = await call("GET", `items/${encodeURIComponent(id)}`);
    if (waiting) return "";
    return verdict ? firstVerdict(verdict, isOwn) : "It is past its age, and has been settled.";
  } catch (error) {
    if (error.status !== 404) throw error;
    return "It is no longer in the review topic.";
  }
}
