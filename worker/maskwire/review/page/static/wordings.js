// The Wordings view: one approval for a whole group of waiting messages.

import { call } from "./api.js";
import { byId, directed, element, enable, fill, notify, scrollToCurrent, showList } from "./dom.js";
import { Entries } from "./entries.js";
import { fateOf } from "./fate.js";
import { counted } from "./format.js";
import { Gate } from "./gate.js";
import { anyLabel, button, keyCap, labelCommands, listCommands, stepOf } from "./keys.js";
import { Slots } from "./slots.js";
import { shown, shownWording } from "./text.js";

export class WordingsView {
  #groups = new Entries();
  #drafts = new Map();
  #openId;
  #loading = false;
  // Why the open group can no longer be approved as it is shown.
  #fate = "";
  #labelFor;
  #doubtButton;
  #gate;
  #wordButtons;
  #clickWord;

  constructor({ labels }, onDecided) {
    const edit = (change) => (argument) => {
      if (!this.#slots || this.#gate.busy || this.#fate) return;
      change(this.#slots, argument);
      this.#showWording();
    };
    this.#labelFor = (label) => (labels.includes(label) ? label : "VALUE");
    const toggle = (slots) => slots.label(slots.chosen?.slot ? null : anyLabel(labels));
    this.#clickWord = edit((slots, word) => {
      slots.chosen = word;
      toggle(slots);
    });
    const labelling = labelCommands(labels, edit((slots, label) => slots.label(label)));
    const toggling = { keys: ["s"], name: "Slot or readable", once: true, run: edit(toggle) };
    const doubting = { keys: ["m"], name: "Clear all doubts", run: edit((slots) => slots.switchDoubts()) };
    const approve = {
      keys: ["a"],
      name: "Approve wording",
      once: true,
      run: () => this.#slots && this.#gate.pass(() => this.#approve().then(onDecided)),
    };
    this.#wordButtons = [toggling, ...labelling].map((command) => button(command));
    this.#doubtButton = button(doubting);
    fill(byId("slot-edits"), [this.#wordButtons[0], this.#doubtButton]);
    byId("group-go-on").addEventListener("click", () => this.#goOn());
    fill(byId("slot-labels"), this.#wordButtons.slice(1));
    this.#gate = new Gate([...fill(byId("approve-wording"), [button(approve, "primary")]).children]);

    const move = edit((slots, key) => slots.move(stepOf(key, byId("wording"))));
    this.moves = [
      ...listCommands("group", (step) => (this.#fate ? this.#goOn() : this.#choose(this.#groups.neighbour(step)))),
      { keys: ["arrowleft", "arrowright"], name: "choose a word", run: move },
    ];
    this.commands = [...labelling, toggling, doubting, approve];
  }

  get #slots() {
    return this.#drafts.get(this.#openId);
  }

  async refresh({ loading }, watching) {
    this.#loading = loading;
    const { groups } = await call("GET", "groups");
    this.#groups.update(groups, watching || this.#gate.busy);
    const open = this.#groups.current;
    const fate = await this.#fateOf(open);
    if (open?.id === this.#openId && !this.#gate.busy) this.#fate = fate;
    this.#show();
  }

  async #fateOf(group) {
    if (!group) return "";
    if (group.id !== this.#groups.unlistedId) {
      const { parts } = this.#groups.all.find(({ id }) => id === group.id);
      return sameWording(parts, group.parts) ? "" : "New messages have changed this group's wording.";
    }
    const fate = await fateOf(group.items[0]);
    return fate ? `This group has been settled. ${fate}` : "This group's messages have been grouped anew.";
  }

  /** Opens the group as it now is, with the reviewer's slots, or else the next. */
  #goOn() {
    const groups = this.#groups;
    const { id, items } = groups.current;
    const earlier = new Map(this.#slots.own);
    const successor = groups.all.find((group) => group !== groups.current && group.items.some((item) => items.includes(item)));
    const isListed = id !== groups.unlistedId;
    this.#drafts.delete(id);
    if (isListed) groups.current = groups.all[groups.place];
    else groups.removeCurrent();
    if (!isListed && successor) groups.current = successor;
    this.#open(groups.current, isListed || successor ? earlier : undefined);
    this.#show();
  }

  #choose(group) {
    if (!group || this.#gate.busy) return;
    this.#groups.current = group;
    this.#show();
  }

  async #approve() {
    const { id, topic, path } = this.#groups.current;
    notify(outcome(await call("POST", "wordings", { topic, path, parts: this.#slots.parts })));
    this.#drafts.delete(id);
    this.#groups.removeCurrent();
    this.#show();
  }

  #show() {
    const { all, current, place } = this.#groups;
    const row = (group) => describe(group, Boolean(this.#fate) && group.id === this.#openId);
    showList(byId("group-list"), all, current, row, (group) => this.#choose(group));
    byId("no-group").textContent = this.#loading ? "Reading the review topic…" : "No group of messages is waiting.";
    byId("no-group").hidden = Boolean(current);
    byId("group").hidden = !current;
    if (current?.id !== this.#openId) this.#open(current);
    if (current) {
      const size = this.#fate ? "Out of date" : `${counted(all[place].count, "message")} waiting`;
      byId("group-facts").replaceChildren(element("b", "", size), ...scope(current));
    }
    byId("group-fate").textContent = this.#fate;
    byId("group-gone").hidden = !this.#fate;
    this.#gate.closed = Boolean(this.#fate);
  }

  #open(group, earlier = new Map()) {
    if (!this.#slots?.edited) this.#drafts.delete(this.#openId);
    this.#openId = group?.id;
    this.#fate = "";
    if (!group) return;
    if (!sameWording(this.#slots?.proposed, group.parts)) this.#drafts.set(group.id, new Slots(group, this.#labelFor, earlier));
    fill(byId("examples"), group.examples.map((example) => directed(shown(example, "li"))));
    this.#gate.pause();
    this.#showWording();
    scrollToCurrent(byId("group-list"));
  }

  #showWording() {
    const { pieces, chosen } = this.#slots;
    const nodes = pieces.map((piece) => {
      if (!piece.isWord) return shownWording([piece])[0];
      const label = piece.slot ?? piece.found;
      const word = label ? shown(piece.text, "mark", "word span") : shown(piece.text, "span", "word readable");
      if (label) word.dataset.label = label;
      if (piece.doubt) word.classList.add(piece.slot ? "doubtful" : "cleared");
      if (piece.found && !piece.slot) word.title = "The model masks this word wherever it finds it, slot or not";
      word.classList.toggle("selected", piece === chosen);
      word.addEventListener("click", (event) => event.detail > 1 || this.#clickWord(piece));
      return word;
    });
    fill(byId("wording"), nodes).querySelector(".selected")?.scrollIntoView({ block: "nearest" });
    const prompt = chosen
      ? ["Make ", shown(chosen.text, "bdi"), " a slot for"]
      : ["If a readable word is personal, click it or choose it with ", keyCap("arrowleft"), keyCap("arrowright")];
    const isBlank = this.#slots.doubts.length > 0 && !this.#slots.hasReadableWord;
    const advice = ["Every word is doubtful. If you can read it, press ", keyCap("m"), " and then click what is personal"];
    fill(byId("chosen-word"), isBlank && !chosen ? advice : prompt);
    this.#gate.block(byId("approve-wording").firstChild, isBlank);
    for (const each of this.#wordButtons) enable(each, chosen);
    const { doubts } = this.#slots;
    const allCleared = doubts.length && !doubts.some(({ slot }) => slot);
    this.#doubtButton.lastChild.textContent = allCleared ? "Mask all doubts" : "Clear all doubts";
    enable(this.#doubtButton, doubts.length > 0);
  }
}

const sameWording = (one, other) => JSON.stringify(one) === JSON.stringify(other);

function outcome({ released, copies, still_waiting: waiting }) {
  const sentences = [`Approved the wording, and released ${counted(released, "message")}.`];
  if (copies) sentences.push(`${counted(copies, "message")} had been published already, and left the queue.`);
  if (waiting) sentences.push(`${counted(waiting, "message")} must wait, as another field is unsure.`);
  if (!(released || copies || waiting)) sentences.push("None that matches was still waiting.");
  return sentences.join(" ");
}

/** Where a wording holds. */
export function scope({ topic, path }) {
  const named = (name, value) => element("span", "", `${name} `, shown(value, "code"));
  return [named("topic", topic), named("field", path || "value")];
}

function describe({ parts, count, topic }, isStale) {
  const size = isStale ? "Out of date" : counted(count, "message");
  const details = element("p", "details", element("b", "", size), element("span", "", topic));
  return [fill(directed(element("p", "excerpt")), shownWording(parts)), details];
}
