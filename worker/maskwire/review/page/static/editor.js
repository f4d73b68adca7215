// The open message: its text with the marks on it, and the commands that change them.

import { byId, directed, element, enable, fill } from "./dom.js";
import { percent } from "./format.js";
import { button, keyCap, labelCommands, stepOf } from "./keys.js";
import { Selection } from "./selection.js";
import { shortened, shown } from "./text.js";

const [DOUBTFUL, CLEARED, SELECTED] = [1, 2, 4];
const classesOf = (state) => ["doubtful", "cleared", "selected"].filter((_, bit) => state & (1 << bit)).join(" ");

export class Editor {
  #draft = null;
  #selection = null;
  #texts = [];
  #buttons;
  #labelButtons;

  /** `isFrozen` says when edits must be refused, and `onEdit` is called after each. */
  constructor(labels, isFrozen, onEdit) {
    const select = (change) => (key) => {
      if (!this.#texts.length) return;
      change(this.#selection, stepOf(key, this.#texts[this.#selection.range?.field ?? 0]));
      this.#show();
      byId("fields").querySelector(".selected")?.scrollIntoView({ block: "nearest" });
    };
    const edit = (change) => (label) => {
      if (!this.#draft || isFrozen()) return;
      change(this.#draft, this.#selection.range, label);
      this.#show();
      onEdit();
    };
    const labelling = labelCommands(labels, edit((draft, range, label) => range && draft.mask(range, label)));
    const edits = [
      { keys: ["m"], name: "Clear all doubts", run: edit((draft) => draft.switchDoubts()) },
      { keys: ["x", "delete"], name: "Make readable", run: edit((draft, range) => range && draft.unmask(range)) },
      { keys: ["u"], name: "Undo", run: edit((draft) => draft.undo()) },
      { keys: ["l"], name: "Another field leaks", run: edit((draft) => draft.switchLeak()) },
    ];
    this.moves = [
      { keys: ["arrowleft", "arrowright"], name: "select", run: select((it, direction) => it.move(direction)) },
      {
        keys: ["shift+arrowleft", "shift+arrowright"],
        name: "extend",
        run: select((it, direction) => it.extend(direction)),
      },
      { keys: ["n"], name: "next mark", run: select((it) => it.nextMark()) },
      { keys: ["c"], name: "by word or character", run: select((it) => it.switchUnit()) },
      { keys: ["escape"], name: "deselect", run: select((it) => it.set(null)) },
    ];
    this.commands = [...labelling, ...edits];
    this.#labelButtons = labelling.map((command) => button(command));
    this.#buttons = edits.map((command) => button(command));
    fill(byId("span-labels"), this.#labelButtons);
    fill(byId("edits"), this.#buttons);
    // A drag may begin and end anywhere on the page.
    addEventListener("mouseup", () => this.#selection?.takeFromMouse(this.#texts) && this.#show());
  }

  open(draft, isAudit) {
    const [doubts, , , leak] = this.#buttons;
    [doubts.hidden, leak.hidden] = [isAudit, !isAudit];
    this.#draft = draft;
    this.#selection = draft && new Selection(draft);
    this.#texts = [];
    fill(byId("fields"), draft?.fields.map((_, field) => this.#frame(field)) ?? []);
    if (draft) this.#show();
  }

  #frame(field) {
    const { path, risk, question } = this.#draft.fields[field];
    const text = directed(element("p", "text"));
    this.#texts.push(text);
    const caption = element("div", "caption", shown(path || "value", "code"), `risk ${percent(risk)}`);
    if (field === 0) {
      const marks = [element("mark", "span", "masked"), element("span", "doubtful", "doubtful, masked")];
      marks.push(element("span", "cleared", "doubtful, readable"));
      caption.append(element("span", "legend", ...marks));
    }
    const asked = question ? [element("p", "question", "In reply to: ", shown(question, "bdi"))] : [];
    return element("div", "field", caption, ...asked, text);
  }

  #show() {
    const draft = this.#draft;
    const { range, byCharacter } = this.#selection;
    this.#texts.forEach((text, field) => {
      const selected = range?.field === field ? range : null;
      fill(text, marked(draft, field, selected));
    });

    const words = range && draft.fields[range.field].points.slice(range.start, range.end).join("");
    const prompt = range
      ? ["Mask ", shown(shortened(words, 50), "bdi"), " as"]
      : ["Select text with the mouse or ", keyCap("arrowleft"), keyCap("arrowright"), ", then pick a label"];
    byId("selection").replaceChildren(...prompt, byCharacter ? " (stepping by character)" : "");

    const [doubts, remove, undo, leak] = this.#buttons;
    const anyCleared = draft.fields.some((_, field) => draft.cleared(field).length);
    doubts.lastChild.textContent = anyCleared && !draft.masksDoubts ? "Mask all doubts" : "Clear all doubts";
    enable(doubts, anyCleared || draft.masksDoubts);
    leak.setAttribute("aria-pressed", draft.leak);
    enable(remove, range && draft.touchesMask(range));
    enable(undo, draft.canUndo);
    for (const label of this.#labelButtons) enable(label, range);
  }
}

/** Nodes that hold exactly the text. Labels come from the style sheet, so they shift no offset. */
function marked(draft, field, selected) {
  const [{ points }, spans] = [draft.fields[field], draft.spans[field]];
  const states = new Uint8Array(points.length);
  for (const { start, end } of draft.doubts(field)) states.fill(DOUBTFUL, start, end);
  for (const { start, end } of draft.cleared(field)) states.fill(CLEARED, start, end);
  if (selected) for (let at = selected.start; at < selected.end; at++) states[at] |= SELECTED;

  function* runs(start, end) {
    for (let at = start + 1; at <= end; at++) {
      if (at < end && states[at] === states[start]) continue;
      yield shown(points.slice(start, at).join(""), "span", classesOf(states[start]));
      start = at;
    }
  }

  function* nodes() {
    let position = 0;
    for (const { start, end, label } of spans) {
      yield* runs(position, start);
      const mark = fill(element("mark", "span"), runs(start, end));
      mark.dataset.label = label;
      yield mark;
      position = end;
    }
    yield* runs(position, points.length);
  }
  return nodes();
}
