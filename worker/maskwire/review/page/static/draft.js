// A reviewer's edits to the spans of one message. A range is {field, start, end}, `field` being a place in `fields`.

import { randomId } from "./api.js";

const toSpan = ([start, end, label]) => ({ start, end, label });
const toRows = (spans) => spans.map(({ start, end, label }) => [start, end, label]);
const overlap = (one, other) => one.start < other.end && other.start < one.end;
const inOrder = (spans) => spans.toSorted((one, other) => one.start - other.start);
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Draft {
  // The id of each verdict that has been sent, by its body. Any of them may have been taken though no answer came.
  #sent = new Map();
  #isAudit;
  // Each state has, for each field, its `spans` and the `doubts` that are still masked.
  #history;

  constructor(item) {
    this.#isAudit = item.kind === "audit";
    this.fields = item.fields.map((field) => ({ ...field, points: Array.from(field.text) }));
    // An audit shows what was published, in which the doubtful words were readable.
    const doubts = item.fields.map((field) => (this.#isAudit ? [] : field.doubtful.map(toSpan)));
    this.#history = [{ spans: item.fields.map((field) => inOrder(field.spans.map(toSpan))), doubts, leak: false }];
  }

  get #state() {
    return this.#history.at(-1);
  }

  /** For each field, its spans in text order. They never overlap. */
  get spans() {
    return this.#state.spans;
  }

  /** On an audit: whether the reviewer saw personal data outside the texts. */
  get leak() {
    return this.#state.leak;
  }

  get canUndo() {
    return this.#history.length > 1;
  }

  get masksDoubts() {
    return this.fields.some((_, field) => this.doubts(field).length);
  }

  /** The body of a verdict that publishes the message as it now stands. */
  get verdict() {
    const [first] = this.#history;
    const fields = this.fields.flatMap(({ index }, field) => {
      if (same(this.spans[field], first.spans[field]) && same(this.#state.doubts[field], first.doubts[field])) return [];
      return [{ index, spans: toRows(this.spans[field]), doubtful: toRows(this.doubts(field)) }];
    });
    return { ...(fields.length ? { action: "correct", fields } : { action: "approve" }), ...(this.leak && { leak: true }) };
  }

  /** The body of a verdict that drops it. A leak that was marked on an audit still counts. */
  get dropping() {
    return { ...(this.#isAudit && this.verdict), action: "drop" };
  }

  /** The body with its id, by which the service knows a repeat from a rival. */
  signed(verdict) {
    const body = JSON.stringify(verdict);
    if (!this.#sent.has(body)) this.#sent.set(body, randomId());
    return { ...verdict, id: this.#sent.get(body) };
  }

  hasSent(id) {
    return [...this.#sent.values()].includes(id);
  }

  /** The parts of a field's doubtful words that are masked, though no span covers them. */
  doubts(field) {
    return this.#outsideSpans(field, this.#state.doubts[field]);
  }

  /** The parts of a field's doubtful words that are readable. */
  cleared(field) {
    const all = this.#outsideSpans(field, this.fields[field].doubtful.map(toSpan));
    return this.#state.doubts[field].reduce((left, doubt) => this.#without(field, left, doubt), all);
  }

  touchesMask(range) {
    return [...this.spans[range.field], ...this.doubts(range.field)].some((span) => overlap(span, range));
  }

  /** What is left of a span that the range cuts stays masked. */
  mask({ field, start, end }, label) {
    const others = this.#without(field, this.spans[field], { start, end });
    this.#record({ spans: this.spans.with(field, inOrder([...others, { start, end, label }])) });
  }

  /** Removes the spans that the range touches, and clears the doubt about the range itself. */
  unmask(range) {
    const { field } = range;
    const { spans, doubts } = this.#state;
    this.#record({
      spans: spans.with(field, spans[field].filter((span) => !overlap(span, range))),
      doubts: doubts.with(field, this.#without(field, doubts[field], range)),
    });
  }

  /** Clears all doubtful words, or masks them again if none is masked. */
  switchDoubts() {
    this.#record({ doubts: this.masksDoubts ? this.fields.map(() => []) : this.#history[0].doubts });
  }

  switchLeak() {
    if (this.#isAudit) this.#record({ leak: !this.leak });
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

  #outsideSpans(field, ranges) {
    return this.spans[field].reduce((left, span) => this.#without(field, left, span), ranges);
  }

  #record(change) {
    const state = { ...this.#state, ...change };
    if (!same(state, this.#state)) this.#history.push(state);
  }
}
