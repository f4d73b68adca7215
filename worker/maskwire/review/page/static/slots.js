// A wording before approval, in which any word can be turned into a slot.

import { WORDS, ranges } from "./text.js";

export class Slots {
  /** Each is {text, isWord} or {slot}. A word that the reviewer has turned into a slot has both. */
  pieces;
  chosen = null;

  /** Doubtful words start as slots, and so do those that the reviewer made one `earlier`.
   * `doubt` is their label, and `found` that of a word which is masked anyway. */
  constructor({ parts, doubtful, masked }, labelFor, earlier) {
    this.proposed = parts;
    this.pieces = parts.flatMap((part) => (part.slot ? [{ slot: part.slot }] : split(part.text)));
    for (const word of this.pieces.filter(({ isWord }) => isWord)) {
      if (Object.hasOwn(doubtful, word.text)) word.slot = word.doubt = labelFor(doubtful[word.text]);
      word.slot = earlier.get(word.text) ?? word.slot;
      word.found = Object.hasOwn(masked, word.text) ? masked[word.text] : null;
    }
  }

  get parts() {
    const parts = [];
    for (const { text, slot } of this.pieces) {
      if (slot) parts.push({ slot });
      else if (parts.at(-1)?.text) parts.at(-1).text += text;
      else parts.push({ text });
    }
    return parts;
  }

  get edited() {
    return this.pieces.some(({ isWord, slot, doubt }) => isWord && (slot ?? null) !== (doubt ?? null));
  }

  /** The words that the reviewer has made slots, with their labels. */
  get own() {
    return this.pieces.filter(({ isWord, slot, doubt }) => isWord && slot && slot !== doubt).map(({ text, slot }) => [text, slot]);
  }

  get hasReadableWord() {
    return this.pieces.some(({ isWord, slot, text }) => isWord && !slot && /\p{L}/u.test(text));
  }

  get doubts() {
    return this.pieces.filter(({ doubt }) => doubt);
  }

  /** Makes all doubtful words readable, or slots again if none is one. */
  switchDoubts() {
    const clearing = this.doubts.some(({ slot }) => slot);
    for (const word of this.doubts) word.slot = clearing ? null : word.doubt;
  }

  move(direction) {
    const words = this.pieces.filter(({ isWord }) => isWord);
    const beside = this.chosen ? words[words.indexOf(this.chosen) + direction] : words.at(direction > 0 ? 0 : -1);
    this.chosen = beside ?? this.chosen;
  }

  /** Makes the chosen word a slot, or readable again if `label` is null. */
  label(label) {
    if (this.chosen) this.chosen.slot = label;
  }
}

function split(text) {
  const points = Array.from(text);
  const pieces = [];
  let position = 0;
  for (const { start, end } of ranges(text, WORDS)) {
    pieces.push({ text: points.slice(position, start).join("") });
    pieces.push({ text: points.slice(start, end).join(""), isWord: true });
    position = end;
  }
  return [...pieces, { text: points.slice(position).join("") }].filter((piece) => piece.text);
}
