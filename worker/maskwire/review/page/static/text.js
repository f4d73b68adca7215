// Message text: its words, and showing it safely. Offsets count code points, as the service's do.

import { directed, element, fill } from "./dom.js";

const INVISIBLE = /[[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]--[\n\t]]/v;
// The joiners inside a known emoji are part of its picture, and CRLF is a line break.
const EMOJI_OR_INVISIBLE = new RegExp(String.raw`\p{RGI_Emoji}|\r\n|(${INVISIBLE.source})`, "gv");
const STAND_IN = "\u202f";

export const WORDS = /\p{RGI_Emoji}|[\p{L}\p{M}]+|\p{N}+|\S/gv;
export const CHARACTERS = /\p{RGI_Emoji}|\S\p{M}*/gv;

export const length = (text) => Array.from(text).length;

/** Where `unit` (WORDS or CHARACTERS) is found in the text, as `{start, end}`. */
export function ranges(text, unit) {
  const found = [];
  let read = 0;
  let end = 0;
  for (const match of text.matchAll(unit)) {
    const start = end + length(text.slice(read, match.index));
    end = start + length(match[0]);
    read = match.index + match[0].length;
    found.push({ start, end });
  }
  return found;
}

/**
 * The text in an element, with each invisible or direction-changing character named instead of obeyed.
 * One code point stands in for each, and the style sheet adds the name, so offsets in the page are the text's.
 */
export function shown(text, tag = "span", className = "") {
  const nodes = [];
  let read = 0;
  for (const match of INVISIBLE.test(text) ? text.matchAll(EMOJI_OR_INVISIBLE) : []) {
    if (!match[1]) continue;
    const name = element("span", "invisible", STAND_IN);
    name.dataset.name = `U+${match[1].codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
    nodes.push(text.slice(read, match.index), name);
    read = match.index + match[0].length;
  }
  return fill(element(tag, className), [...nodes, text.slice(read)]);
}

export function shortened(text, limit) {
  const start = Array.from(text.slice(0, 2 * limit)).slice(0, limit).join("");
  return start.length < text.length ? `${start}…` : text;
}

/** A wording's fixed text and slots, to be read only. */
export function shownWording(parts, fixedClass = "") {
  const slot = (label) => directed(element("mark", "slot", label), "ltr");
  return parts.map((part) => (part.slot ? slot(part.slot) : shown(part.text, "span", fixedClass)));
}
