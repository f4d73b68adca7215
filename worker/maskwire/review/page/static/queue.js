// One page of the waiting messages. Only that page is ever held, however many wait.

import { call } from "./api.js";
import { Entries } from "./entries.js";

const PAGE_SIZE = 25;

export class Queue extends Entries {
  filters = { kind: "", language: "", topic: "" };
  // Those that the reviewer opened and left undecided.
  #skipped = new Set();
  #cursors = [];
  #next = null;
  #turns = 0;

  get pageNumber() {
    return this.#cursors.length + 1;
  }

  hasPage(step) {
    return step > 0 ? this.#next !== null : this.#cursors.length > 0;
  }

  async reload(watching) {
    const turns = this.#turns;
    const page = await this.#fetch(this.filters, this.#cursors);
    if (turns !== this.#turns) return;
    this.#next = page.next;
    this.update(page.items, watching);
    if (!this.current && !this.hasPage(1)) await this.turn(-1);
  }

  async turn(step) {
    if (!this.hasPage(step)) return;
    await this.#open(this.filters, step > 0 ? [...this.#cursors, this.#next] : this.#cursors.slice(0, -1));
  }

  async filter(change) {
    await this.#open({ ...this.filters, ...change }, []);
  }

  choose(item) {
    this.#skipped.add(this.current?.id);
    this.current = item;
  }

  /** Opens the first that has not been skipped: riskier ones may have come in, or the shares may have changed. */
  removeCurrent() {
    super.removeCurrent();
    this.current = this.all.find(({ id }) => !this.#skipped.has(id)) ?? this.current;
  }

  async #open(filters, cursors) {
    const page = await this.#fetch(filters, cursors);
    this.#turns += 1;
    [this.filters, this.#cursors, this.#next] = [filters, cursors, page.next];
    this.current = null;
    this.update(page.items, false);
  }

  #fetch(filters, cursors) {
    const query = new URLSearchParams({ limit: PAGE_SIZE, order: "risk", ...filters });
    if (cursors.length) query.set("after", cursors.at(-1));
    return call("GET", `items?${query}`);
  }
}
