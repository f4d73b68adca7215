// The open message: its text with the marks on it, and the commands that change them.

import { byId, element, enable, fill } from "./dom.js";
import { percent } from "./format.js";
import { button, keyCap, labelCommands } from "./keys.js";
import { Selection } from "./selection.js";
import { shortened, shown } from "./text.js";

const DOUBTFUL = 1;
const SELECTED = 2;
const CLASSES = ["", "doubtful", "selected", "doubtful selected"];

export class Editor {
  #draft = null;
  #selection = null;
  #texts = [];
  #buttons;
  #labelButtons;

  /** `isFrozen` says when edits must be refused, and `onEdit` is called after each. */
  constructor(labels, isFrozen, onEdit) {
    const select = (change) => (key) => {
      if (!this.#draft) return;
      change(this.#selection, key?.endsWith("left") ? -1 : 1);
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
      { keys: ["m"], name: "Mask all doubtful words", run: edit((draft) => draft.maskDoubts(labels)) },
      { keys: ["x", "delete"], name: "Remove span", run: edit((draft, range) => range && draft.unmask(range)) },
      { keys: ["u"], name: "Undo", run: edit((draft) => draft.undo()) },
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
  }

  open(draft) {
    this.#draft = draft;
    this.#selection = draft && new Selection(draft);
    this.#texts = [];
    fill(byId("fields"), draft?.fields.map((_, field) => this.#frame(field)) ?? []);
    if (draft) this.#show();
  }

  #frame(field) {
    const { path, risk } = this.#draft.fields[field];
    const text = element("p", "text");
    text.addEventListener("mousedown", (event) => {
      // A drag may end anywhere on the page.
      if (event.button === 0) addEventListener("mouseup", () => this.#dragged(text), { once: true });
    });
    this.#texts.push(text);
    const caption = element("div", "caption", shown(path || "value", "code"), `risk ${percent(risk)}`);
    if (field === 0) {
      const marks = [element("mark", "span", "masked"), element("span", "doubtful", "doubtful")];
      caption.append(element("span", "legend", ...marks));
    }
    return element("div", "field", caption, text);
  }

  #dragged(text) {
    if (!text.isConnected) return;
    this.#selection.takeFromMouse(text, this.#texts.indexOf(text));
    this.#show();
  }

  #show() {
    const draft = this.#draft;
    const { range, byCharacter } = this.#selection;
    const doubts = draft.fields.map((_, field) => draft.doubts(field));
    this.#texts.forEach((text, field) => {
      const selected = range?.field === field ? range : null;
      fill(text, marked(draft.fields[field].points, draft.spans[field], doubts[field], selected));
    });

    const words = range && draft.fields[range.field].points.slice(range.start, range.end).join("");
    const prompt = range
      ? ["Mask ", shown(shortened(words, 50), "bdi"), " as"]
      : ["Select text with the mouse or ", keyCap("arrowleft"), keyCap("arrowright"), ", then pick a label"];
    byId("selection").replaceChildren(...prompt, byCharacter ? " (stepping by character)" : "");

    const [maskDoubts, remove, undo] = this.#buttons;
    enable(maskDoubts, doubts.some((left) => left.length));
    enable(remove, range && draft.touchesSpan(range));
    enable(undo, draft.canUndo);
    for (const label of this.#labelButtons) enable(label, range);
  }
}

/** Nodes that hold exactly the text. Labels come from the style sheet, so they shift no offset. */
function marked(points, spans, doubts, selected) {
  const states = new Uint8Array(points.length);
  for (const { start, end } of doubts) states.fill(DOUBTFUL, start, end);
  if (selected) for (let at = selected.start; at < selected.end; at++) states[at] |= SELECTED;

  function* runs(start, end) {
    for (let at = start + 1; at <= end; at++) {
      if (at < end && states[at] === states[start]) continue;
      yield shown(points.slice(start, at).join(""), "span", CLASSES[states[start]]);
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
