// The Messages view: working through the queue, one verdict at a time.

import { call } from "./api.js";
import { byId, directed, element, enable, fill, notify, scrollToCurrent, showList } from "./dom.js";
import { Draft } from "./draft.js";
import { Editor } from "./editor.js";
import { FORGOTTEN, fateOf, firstVerdict } from "./fate.js";
import { languageName, nextKind, setUpFilters, showFilters } from "./filters.js";
import { fromNow, percent } from "./format.js";
import { Gate } from "./gate.js";
import { button, listCommands } from "./keys.js";
import { showEvent, showPreview, stopPreview } from "./preview.js";
import { Queue } from "./queue.js";
import { shortened, shown } from "./text.js";

const NOTES = {
  copy: "This is a copy: the message was already published, with every doubtful word masked.",
  audit: "This is an audit of a published message. Mark any personal data that was missed, and check the whole record too.",
};
const CONSEQUENCES = {
  held: "Approving publishes the event as previewed. A dropped one is never published.",
  copy: "A verdict on a copy is recorded, and publishes nothing.",
  audit: "This publishes nothing. Dropping an audit with no leak marked leaves it out of the leak rate.",
};
const UNREADABLE = "The model does not know this language or script, so any word may be personal.";
const DONE = { approve: "Approved", correct: "Corrected", drop: "Dropped" };

export class MessagesView {
  #queue = new Queue();
  #drafts = new Map();
  // What became of the open message, once it no longer waits.
  #fate = "";
  #openId;
  #scrolledTo;
  #summary;
  #editor;
  #gate;
  #approve;

  constructor(summary, onDecided) {
    this.#summary = summary;
    this.#editor = new Editor(summary.labels, () => this.#gate.busy || this.#fate, () => this.#showOutcome());
    const decide = (verdict) => () => {
      if (this.#draft) this.#gate.pass(() => this.#send(verdict()).then(onDecided));
    };
    const approving = () => this.#approve.classList.contains("blocked") || decide(() => this.#draft.verdict)();
    const approve = { keys: ["a"], name: "Approve", once: true, run: approving };
    const drop = { keys: ["d"], name: "Drop", once: true, run: decide(() => this.#draft.dropping) };
    const verdicts = [button(approve, "primary"), button(drop, "danger")];
    this.#approve = verdicts[0];
    this.#gate = new Gate(verdicts);
    fill(byId("verdicts"), verdicts);

    const filter = (change) => this.#go(() => this.#queue.filter(change));
    const turn = (step) => this.#go(() => this.#queue.turn(step));
    setUpFilters(filter);
    byId("go-on").addEventListener("click", () => this.#go(() => this.#step(1)));
    byId("earlier").addEventListener("click", () => turn(-1));
    byId("later").addEventListener("click", () => turn(1));

    this.moves = [
      ...listCommands("message", (step) => this.#go(() => this.#step(step))),
      ...this.#editor.moves,
      { keys: ["f"], name: "filter", run: () => filter({ kind: nextKind(this.#queue.filters.kind) }) },
    ];
    this.commands = [...this.#editor.commands, approve, drop];
  }

  get #draft() {
    return this.#drafts.get(this.#openId);
  }

  async refresh(summary, watching) {
    this.#summary = summary;
    await this.#queue.reload(watching || this.#gate.busy);
    const id = this.#queue.unlistedId;
    const fate = id && (await fateOf(id, (sent) => this.#drafts.get(id)?.hasSent(sent)));
    if (fate && id === this.#openId && !this.#gate.busy) this.#fate = fate;
    if (this.#fate.startsWith(FORGOTTEN)) {
      notify(`${this.#queue.current.source} is gone. ${this.#fate}`, "problem");
      this.#queue.removeCurrent();
    }
    this.#show();
  }

  #go(somewhere) {
    this.#gate.hold(async () => {
      await somewhere();
      this.#show();
    });
  }

  async #step(step) {
    const queue = this.#queue;
    if (this.#fate) {
      queue.removeCurrent();
    } else if (queue.neighbour(step)) {
      queue.choose(queue.neighbour(step));
    } else if (queue.hasPage(step)) {
      await queue.turn(step);
      if (step < 0) queue.current = queue.all.at(-1) ?? null;
    }
  }

  async #send(verdict) {
    const { id, source, kind } = this.#queue.current;
    try {
      const { action } = await call("POST", `items/${encodeURIComponent(id)}/verdict`, this.#draft.signed(verdict));
      notify(kind === "held" ? `${DONE[action]} ${source}` : `Recorded your verdict on ${source}`);
    } catch (error) {
      if (error.status !== 409 && error.status !== 404) throw error;
      const why = error.verdict ? firstVerdict(error.verdict, (sent) => this.#draft.hasSent(sent)) : error.message;
      notify(`Your verdict on ${source} was not used. ${why}`, "problem");
    }
    this.#drafts.delete(id);
    this.#queue.removeCurrent();
    this.#show();
  }

  #show() {
    const queue = this.#queue;
    const choose = (item) => this.#go(() => queue.choose(item));
    if (queue.current?.id !== this.#openId) this.#open(queue.current);
    const row = (item) => describe(this.#fate && item.id === this.#openId ? { ...item, kind: "settled" } : item);
    showList(byId("message-list"), queue.all, queue.current, row, choose);
    if (this.#scrolledTo !== this.#openId) scrollToCurrent(byId("message-list"));
    this.#scrolledTo = this.#openId;
    showFilters(queue.filters, this.#summary);
    enable(byId("earlier"), queue.hasPage(-1));
    enable(byId("later"), queue.hasPage(1));
    byId("page-number").textContent = `Page ${queue.pageNumber}`;

    const nothing = Object.values(queue.filters).some(Boolean) ? "No such message is waiting." : "Nothing is waiting.";
    byId("no-message").textContent = this.#summary.loading ? "Reading the review topic…" : nothing;
    byId("no-message").hidden = Boolean(queue.current);
    byId("message").hidden = !queue.current;
    byId("message").classList.toggle("settled", Boolean(this.#fate));
    if (queue.current) this.#showFacts(queue.current);
    byId("message-fate").textContent = this.#fate;
    byId("message-gone").hidden = !this.#fate;
    this.#gate.closed = Boolean(this.#fate);
  }

  #open(item) {
    // Edits are kept for a reviewer who looks at another message and comes back.
    if (!this.#draft?.canUndo) this.#drafts.delete(this.#openId);
    this.#openId = item?.id;
    this.#fate = "";
    stopPreview();
    if (item && !this.#draft) this.#drafts.set(item.id, new Draft(item));
    this.#editor.open(this.#draft, item?.kind === "audit");
    if (!item) return;
    this.#gate.pause();
    this.#gate.block(this.#approve, !item.published);
    this.#showOutcome();
    byId("message").firstElementChild.scrollTo(0, 0);
  }

  #showFacts({ kind, reason, source, risk, language, queued_at, expires_at }) {
    const facts = [`risk ${percent(risk)}`, languageName(language), `queued ${fromNow(queued_at)}`];
    if (expires_at !== null && !this.#fate) {
      const fate = this.#summary.on_expiry === "drop" ? "dropped" : "published with doubtful words masked";
      facts.push(`if undecided, ${fate} ${expires_at - Date.now() < 60_000 ? "within a minute" : fromNow(expires_at)}`);
    }
    const spans = facts.map((fact) => element("span", "", fact));
    byId("message-facts").replaceChildren(badge(this.#fate ? "settled" : kind), element("b", "", source), ...spans);
    byId("message-note").textContent = [NOTES[kind], reason === "unreadable" ? UNREADABLE : ""].join(" ").trim();
  }

  #showOutcome() {
    const { verdict } = this.#draft;
    const { kind, published, fields } = this.#queue.current;
    const name = verdict.action === "correct" ? "Approve as corrected" : "Approve";
    this.#approve.lastChild.textContent = verdict.leak ? "Record the leak" : name;
    byId("consequence").textContent = CONSEQUENCES[kind];
    const { path } = riskiestOf(fields) ?? {};
    byId("preview-title").textContent = published ? "What analytics got" : "What analytics would get";
    if (published) showEvent(published, path);
    else showPreview({ id: this.#openId, path }, verdict, (hasPreview) => this.#gate.block(this.#approve, !hasPreview));
  }
}

function badge(kind) {
  return element("span", `kind ${kind}`, kind);
}

function riskiestOf(fields) {
  return fields.reduce((best, field) => (field.risk > best.risk ? field : best), fields[0]);
}

function describe({ kind, risk, queued_at, fields }) {
  const texts = [...fields].sort((a, b) => b.risk - a.risk).map((field) => field.text);
  const facts = [badge(kind), `risk ${percent(risk)}`, element("time", "", fromNow(queued_at))];
  const excerpt = shown(shortened(texts.join(" · ") || "An event without free text", 120), "p", "excerpt");
  return [directed(excerpt), element("p", "details", ...facts)];
}
