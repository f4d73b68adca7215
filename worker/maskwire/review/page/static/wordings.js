// The Wordings view: one approval for a whole group of waiting messages.

import { call } from "./api.js";
import { byId, element, enable, fill, notify, scrollToCurrent, showList } from "./dom.js";
import { Entries } from "./entries.js";
import { counted } from "./format.js";
import { Gate } from "./gate.js";
import { anyLabel, button, keyCap, labelCommands, listCommands } from "./keys.js";
import { Slots } from "./slots.js";
import { shown, shownWording } from "./text.js";

export class WordingsView {
  #groups = new Entries();
  #drafts = new Map();
  #openId;
  #loading = false;
  #gate;
  #wordButtons;
  #clickWord;

  constructor({ labels }, onDecided) {
    const edit = (change) => (argument) => {
      if (!this.#slots || this.#gate.busy) return;
      change(this.#slots, argument);
      this.#showWording();
    };
    const toggle = (slots) => slots.label(slots.chosen?.slot ? null : anyLabel(labels));
    this.#clickWord = edit((slots, word) => {
      slots.chosen = word;
      toggle(slots);
    });
    const labelling = labelCommands(labels, edit((slots, label) => slots.label(label)));
    const toggling = { keys: ["s"], name: "Slot or readable", once: true, run: edit(toggle) };
    const approve = {
      keys: ["a"],
      name: "Approve wording",
      once: true,
      run: () => this.#slots && this.#gate.pass(() => this.#approve().then(onDecided)),
    };
    this.#wordButtons = [toggling, ...labelling].map((command) => button(command));
    fill(byId("slot-edits"), this.#wordButtons.slice(0, 1));
    fill(byId("slot-labels"), this.#wordButtons.slice(1));
    this.#gate = new Gate([...fill(byId("approve-wording"), [button(approve, "primary")]).children]);

    const move = edit((slots, key) => slots.move(key === "arrowleft" ? -1 : 1));
    this.moves = [
      ...listCommands("group", (step) => this.#choose(this.#groups.neighbour(step))),
      { keys: ["arrowleft", "arrowright"], name: "choose a word", run: move },
    ];
    this.commands = [...labelling, toggling, approve];
  }

  get #slots() {
    return this.#drafts.get(this.#openId);
  }

  async refresh({ loading }, watching) {
    this.#loading = loading;
    const { groups } = await call("GET", "groups");
    this.#groups.update(groups, watching || this.#gate.busy);
    this.#show();
  }

  #choose(group) {
    if (!group || this.#gate.busy) return;
    this.#groups.current = group;
    this.#show();
  }

  async #approve() {
    const { id, topic, path } = this.#groups.current;
    const { released } = await call("POST", "wordings", { topic, path, parts: this.#slots.parts });
    notify(`Approved the wording, and released ${counted(released, "message")}`);
    this.#drafts.delete(id);
    this.#groups.removeCurrent();
    this.#show();
  }

  #show() {
    const { all, current, place } = this.#groups;
    showList(byId("group-list"), all, current, describe, (group) => this.#choose(group));
    byId("no-group").textContent = this.#loading ? "Reading the review topic…" : "No group of messages is waiting.";
    byId("no-group").hidden = Boolean(current);
    byId("group").hidden = !current;
    if (current) {
      const size = element("b", "", `${counted(all[place].count, "message")} waiting`);
      byId("group-facts").replaceChildren(size, ...scope(current));
    }
    if (current?.id !== this.#openId) this.#open(current);
  }

  #open(group) {
    if (!this.#slots?.edited) this.#drafts.delete(this.#openId);
    this.#openId = group?.id;
    if (!group) return;
    if (!this.#slots) this.#drafts.set(group.id, new Slots(group.parts));
    fill(byId("examples"), group.examples.map((example) => shown(example, "li")));
    this.#gate.pause();
    this.#showWording();
    scrollToCurrent(byId("group-list"));
  }

  #showWording() {
    const { pieces, chosen } = this.#slots;
    const nodes = pieces.map((piece) => {
      if (!piece.isWord) return shownWording([piece])[0];
      const word = piece.slot ? shown(piece.text, "mark", "word span") : shown(piece.text, "span", "word readable");
      if (piece.slot) word.dataset.label = piece.slot;
      word.classList.toggle("selected", piece === chosen);
      word.addEventListener("click", (event) => event.detail > 1 || this.#clickWord(piece));
      return word;
    });
    fill(byId("wording"), nodes).querySelector(".selected")?.scrollIntoView({ block: "nearest" });
    const prompt = chosen
      ? ["Make ", shown(chosen.text, "bdi"), " a slot for"]
      : ["If a readable word is personal, click it or choose it with ", keyCap("arrowleft"), keyCap("arrowright")];
    fill(byId("chosen-word"), prompt);
    for (const each of this.#wordButtons) enable(each, chosen);
  }
}

/** Where a wording holds. */
export function scope({ topic, path }) {
  const named = (name, value) => element("span", "", `${name} `, shown(value, "code"));
  return [named("topic", topic), named("field", path || "value")];
}

function describe({ parts, count, topic }) {
  const details = element("p", "details", element("b", "", counted(count, "message")), element("span", "", topic));
  return [fill(element("p", "excerpt"), shownWording(parts)), details];
}
