// A reviewer's edits to the spans of one message. A range is {field, start, end}, `field` being a place in `fields`.

import { anyLabel } from "./keys.js";

const toSpan = ([start, end, label]) => ({ start, end, label });
const overlap = (one, other) => one.start < other.end && other.start < one.end;
const inOrder = (spans) => spans.toSorted((one, other) => one.start - other.start);

export class Draft {
  #history;

  constructor(item) {
    this.fields = item.fields.map((field) => ({
      ...field,
      points: Array.from(field.text),
      doubtful: field.doubtful.map(toSpan),
    }));
    this.#history = [item.fields.map((field) => inOrder(field.spans.map(toSpan)))];
  }

  /** For each field, its spans in text order. They never overlap. */
  get spans() {
    return this.#history.at(-1);
  }

  get canUndo() {
    return this.#history.length > 1;
  }

  /** The body of a verdict that publishes the message as it now stands. */
  get verdict() {
    const rows = (spans) => spans.map(({ start, end, label }) => [start, end, label]);
    const fields = this.fields
      .map(({ index }, field) => ({ index, spans: rows(this.spans[field]) }))
      .filter(({ spans }, field) => JSON.stringify(spans) !== JSON.stringify(rows(this.#history[0][field])));
    return fields.length ? { action: "correct", fields } : { action: "approve" };
  }

  /** The parts of a field's doubtful words that no span covers. */
  doubts(field) {
    return this.spans[field].reduce((left, span) => this.#without(field, left, span), this.fields[field].doubtful);
  }

  touchesSpan(range) {
    return this.spans[range.field].some((span) => overlap(span, range));
  }

  /** What is left of a span that the range cuts stays masked. */
  mask({ field, start, end }, label) {
    const others = this.#without(field, this.spans[field], { start, end });
    this.#record(this.spans.with(field, inOrder([...others, { start, end, label }])));
  }

  unmask(range) {
    this.#record(this.spans.with(range.field, this.spans[range.field].filter((span) => !overlap(span, range))));
  }

  maskDoubts(labels) {
    const masked = this.spans.map((spans, field) => {
      const added = [];
      for (const { start, end, label } of inOrder(this.doubts(field))) {
        // Two doubtful words can come from one character, such as ½.
        const from = Math.max(start, added.at(-1)?.end ?? 0);
        if (from < end) added.push({ start: from, end, label: labels.includes(label) ? label : anyLabel(labels) });
      }
      return inOrder([...spans, ...added]);
    });
    this.#record(masked);
  }

  undo() {
    if (this.canUndo) this.#history.pop();
  }

  /** The range without the white space at its ends, or null if that is all it holds. */
  trimmed(field, range) {
    const { points } = this.fields[field];
    let { start, end } = range;
    while (start < end && !points[start].trim()) start += 1;
    while (start < end && !points[end - 1].trim()) end -= 1;
    return start < end ? { ...range, start, end } : null;
  }

  #without(field, spans, hole) {
    return spans.flatMap((span) => {
      if (!overlap(span, hole)) return [span];
      const sides = [{ ...span, end: hole.start }, { ...span, start: hole.end }];
      return sides.map((side) => this.trimmed(field, side)).filter(Boolean);
    });
  }

  #record(spans) {
    if (JSON.stringify(spans) !== JSON.stringify(this.spans)) this.#history.push(spans);
  }
}
