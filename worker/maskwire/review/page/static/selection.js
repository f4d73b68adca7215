// The text that a label would apply to, chosen with the keyboard or the mouse.

import { CHARACTERS, WORDS, length, ranges } from "./text.js";

const compare = (one, other) => one.field - other.field || one.start - other.start;

export class Selection {
  #draft;
  #unit = WORDS;
  #steps;
  // The selection runs from where it began to where it has been extended. Both are ranges in one field.
  #anchor = null;
  #head = null;

  constructor(draft) {
    this.#draft = draft;
    this.#findSteps();
  }

  get range() {
    if (!this.#anchor) return null;
    const [anchor, head] = [this.#anchor, this.#head];
    return { field: anchor.field, start: Math.min(anchor.start, head.start), end: Math.max(anchor.end, head.end) };
  }

  get byCharacter() {
    return this.#unit === CHARACTERS;
  }

  set(range) {
    this.#anchor = this.#head = range;
  }

  move(direction) {
    this.set(this.#beside(this.range, direction) ?? this.range);
  }

  extend(direction) {
    if (!this.#anchor) return this.move(direction);
    const step = this.#beside(this.#head, direction);
    if (step?.field === this.#anchor.field) this.#head = step;
  }

  /** Goes round the spans and the doubtful words. */
  nextMark() {
    const draft = this.#draft;
    const marks = draft.spans
      .flatMap((spans, field) => {
        const own = [...spans, ...draft.doubts(field), ...draft.cleared(field)];
        return own.map(({ start, end }) => ({ field, start, end }));
      })
      .sort(compare);
    this.set(marks.find((mark) => !this.range || compare(mark, this.range) > 0) ?? marks[0] ?? this.range);
  }

  /** Steps by character instead of by word, or back. The same text stays selected. */
  switchUnit() {
    this.#unit = this.byCharacter ? WORDS : CHARACTERS;
    this.#findSteps();
    if (this.range) this.#select(this.range);
  }

  /** Takes over the browser's selection if it touches a field's element, and says so. A click selects a span or word. */
  takeFromMouse(texts) {
    const native = getSelection();
    if (!native.rangeCount) return false;
    const dragged = native.getRangeAt(0);
    const touched = texts
      .map((text, field) => ({
        field,
        start: offsetIn(text, dragged.startContainer, dragged.startOffset),
        end: offsetIn(text, dragged.endContainer, dragged.endOffset),
      }))
      .filter(({ field }) => dragged.intersectsNode(texts[field]));
    if (!touched.length) return false;
    const { field, start, end } = touched.find((range) => range.start < range.end) ?? touched[0];
    native.removeAllRanges();
    const candidates = [...this.#draft.spans[field], ...this.#steps.filter((step) => step.field === field)];
    const clicked =
      candidates.find((range) => range.start <= start && start < range.end) ??
      candidates.find((range) => range.end === start);
    const range = start < end ? this.#draft.trimmed(field, { start, end }) : clicked;
    if (range) this.#select({ field, start: range.start, end: range.end });
    else this.set(null);
    return true;
  }

  /** Puts the head on the range's last step, so that the keyboard can shrink the selection as well as grow it. */
  #select({ field, start, end }) {
    const inside = this.#steps.filter((step) => step.field === field && step.start < end && start < step.end);
    this.#anchor = { field, start, end: Math.min(inside[0]?.end ?? end, end) };
    this.#head = { field, start: Math.max(inside.at(-1)?.start ?? start, start), end };
  }

  #beside(range, direction) {
    if (!range) return this.#steps.at(direction > 0 ? 0 : -1);
    return direction > 0
      ? this.#steps.find((step) => (step.field - range.field || step.end - range.end) > 0)
      : this.#steps.findLast((step) => compare(step, range) < 0);
  }

  #findSteps() {
    const stepsOf = ({ text }, field) => ranges(text, this.#unit).map((range) => ({ field, ...range }));
    this.#steps = this.#draft.fields.flatMap(stepsOf);
  }
}

/** The code points of `text` before a point in the page, which may lie outside it. */
function offsetIn(text, node, offset) {
  const before = new Range();
  before.selectNodeContents(text);
  const side = before.comparePoint(node, offset);
  if (side < 0) return 0;
  if (side === 0) before.setEnd(node, offset);
  return length(before.toString());
}
