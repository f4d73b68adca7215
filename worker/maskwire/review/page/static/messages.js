// The Messages view: working through the queue, one verdict at a time.

import { call } from "./api.js";
import { byId, element, enable, fill, notify, scrollToCurrent, showList } from "./dom.js";
import { Draft } from "./draft.js";
import { Editor } from "./editor.js";
import { fromNow, percent } from "./format.js";
import { Gate } from "./gate.js";
import { button, listCommands } from "./keys.js";
import { showPreview } from "./preview.js";
import { Queue } from "./queue.js";
import { shortened, shown } from "./text.js";

const KINDS = { "": "All", held: "Held", copy: "Copies", audit: "Audits" };
const NOTES = {
  copy: "This is a copy: the message was already published, with every doubtful word masked.",
  audit: "This is an audit of a published message. Mask any personal data that was missed, or approve it as it is.",
};
const UNREADABLE = "The model does not know this language or script, so any word may be personal.";
const DONE = { approve: "Approved", correct: "Corrected", drop: "Dropped" };
const FIRST = { approve: "approved it", correct: "corrected it", drop: "dropped it", wording: "approved its wording" };

export class MessagesView {
  #queue = new Queue();
  #drafts = new Map();
  #openId;
  #summary;
  #editor;
  #gate;
  #approve;

  constructor(summary, onDecided) {
    this.#summary = summary;
    this.#editor = new Editor(summary.labels, () => this.#gate.busy, () => this.#showOutcome());
    const decide = (verdict) => () => {
      if (this.#draft) this.#gate.pass(() => this.#send(verdict()).then(onDecided));
    };
    const approve = { keys: ["a"], name: "Approve", once: true, run: decide(() => this.#draft.verdict) };
    const drop = { keys: ["d"], name: "Drop", once: true, run: decide(() => ({ action: "drop" })) };
    const verdicts = [button(approve, "primary"), button(drop, "danger")];
    this.#approve = verdicts[0];
    this.#gate = new Gate(verdicts);
    fill(byId("verdicts"), verdicts);

    const kinds = Object.keys(KINDS);
    const filter = (kind) => this.#go(() => this.#queue.filter(kind));
    const turn = (step) => this.#go(() => this.#queue.turn(step));
    fill(byId("kinds"), kinds.map((kind) => button({ keys: [], name: KINDS[kind], run: () => filter(kind) })));
    byId("older").addEventListener("click", () => turn(-1));
    byId("newer").addEventListener("click", () => turn(1));

    this.moves = [
      ...listCommands("message", (step) => this.#go(() => this.#step(step))),
      ...this.#editor.moves,
      { keys: ["f"], name: "filter", run: () => filter(kinds[(kinds.indexOf(this.#queue.kind) + 1) % kinds.length]) },
    ];
    this.commands = [...this.#editor.commands, approve, drop];
  }

  get #draft() {
    return this.#drafts.get(this.#openId);
  }

  async refresh(summary, watching) {
    this.#summary = summary;
    await this.#queue.reload(watching || this.#gate.busy);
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
    if (queue.neighbour(step)) {
      queue.current = queue.neighbour(step);
    } else if (queue.hasPage(step)) {
      await queue.turn(step);
      if (step < 0) queue.current = queue.all.at(-1) ?? null;
    }
  }

  async #send(verdict) {
    const { id, source, kind } = this.#queue.current;
    try {
      await call("POST", `items/${encodeURIComponent(id)}/verdict`, verdict);
      notify(kind === "held" ? `${DONE[verdict.action]} ${source}` : `Recorded your verdict on ${source}`);
    } catch (error) {
      if (error.status !== 409 && error.status !== 404) throw error;
      notify(`Your verdict on ${source} was not used. ${whyTooLate(error)}`, "problem");
    }
    this.#drafts.delete(id);
    this.#queue.removeCurrent();
    this.#show();
  }

  #show() {
    const queue = this.#queue;
    const choose = (item) => this.#go(() => (queue.current = item));
    showList(byId("message-list"), queue.all, queue.current, describe, choose);
    Object.keys(KINDS).forEach((kind, place) => {
      byId("kinds").children[place].setAttribute("aria-pressed", kind === queue.kind);
    });
    enable(byId("older"), queue.hasPage(-1));
    enable(byId("newer"), queue.hasPage(1));
    byId("page-number").textContent = `Page ${queue.pageNumber}`;

    const nothing = queue.kind ? "No message of this kind is waiting." : "Nothing is waiting.";
    byId("no-message").textContent = this.#summary.loading ? "Reading the review topic…" : nothing;
    byId("no-message").hidden = Boolean(queue.current);
    byId("message").hidden = !queue.current;
    if (queue.current) this.#showFacts(queue.current);
    if (queue.current?.id !== this.#openId) this.#open(queue.current);
  }

  #open(item) {
    // Edits are kept for a reviewer who looks at another message and comes back.
    if (!this.#draft?.canUndo) this.#drafts.delete(this.#openId);
    this.#openId = item?.id;
    if (item && !this.#draft) this.#drafts.set(item.id, new Draft(item));
    this.#editor.open(this.#draft);
    if (!item) return;
    this.#gate.pause();
    this.#showOutcome();
    byId("message").firstElementChild.scrollTo(0, 0);
    scrollToCurrent(byId("message-list"));
  }

  #showFacts({ kind, reason, source, risk, queued_at, expires_at }) {
    const facts = [`risk ${percent(risk)}`, `queued ${fromNow(queued_at)}`];
    if (kind === "held" && expires_at !== null) {
      const fate = this.#summary.on_expiry === "drop" ? "dropped" : "published with doubtful words masked";
      facts.push(`if undecided, ${fate} ${expires_at - Date.now() < 60_000 ? "within a minute" : fromNow(expires_at)}`);
    }
    const spans = facts.map((fact) => element("span", "", fact));
    byId("message-facts").replaceChildren(badge(kind), element("b", "", source), ...spans);
    byId("message-note").textContent = [NOTES[kind], reason === "unreadable" ? UNREADABLE : ""].join(" ").trim();
  }

  #showOutcome() {
    const { verdict } = this.#draft;
    this.#approve.lastChild.textContent = verdict.action === "correct" ? "Approve as corrected" : "Approve";
    byId("consequence").textContent =
      this.#queue.current.kind === "held"
        ? "Approving publishes the event as previewed. A dropped one is never published."
        : "A verdict on a copy or an audit is recorded, and publishes nothing.";
    showPreview(this.#openId, verdict);
  }
}

function badge(kind) {
  return element("span", `kind ${kind}`, kind);
}

function describe({ kind, risk, queued_at, fields }) {
  const riskiest = fields.reduce((best, field) => (field.risk > best.risk ? field : best), fields[0]);
  const facts = [badge(kind), `risk ${percent(risk)}`, element("time", "", fromNow(queued_at))];
  return [shown(shortened(riskiest?.text ?? "", 120), "p", "excerpt"), element("p", "details", ...facts)];
}

function whyTooLate({ verdict, message }) {
  if (!verdict) return message;
  if (verdict.action === "expire") return `It expired ${fromNow(verdict.at)}.`;
  return `${verdict.by} was first, and ${FIRST[verdict.action] ?? "decided it"} ${fromNow(verdict.at)}.`;
}
