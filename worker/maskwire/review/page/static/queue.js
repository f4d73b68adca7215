// One page of the waiting messages. Only that page is ever held, however many wait.

import { call } from "./api.js";
import { Entries } from "./entries.js";

const PAGE_SIZE = 25;

export class Queue extends Entries {
  kind = "";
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
    const page = await this.#fetch(this.kind, this.#cursors);
    if (turns !== this.#turns) return;
    this.#next = page.next;
    this.update(page.items, watching);
    if (!this.current && !this.hasPage(1)) await this.turn(-1);
  }

  async turn(step) {
    if (!this.hasPage(step)) return;
    await this.#open(this.kind, step > 0 ? [...this.#cursors, this.#next] : this.#cursors.slice(0, -1));
  }

  async filter(kind) {
    await this.#open(kind, []);
  }

  async #open(kind, cursors) {
    const page = await this.#fetch(kind, cursors);
    this.#turns += 1;
    [this.kind, this.#cursors, this.#next] = [kind, cursors, page.next];
    this.current = null;
    this.update(page.items, false);
  }

  #fetch(kind, cursors) {
    const query = new URLSearchParams({ limit: PAGE_SIZE });
    if (kind) query.set("kind", kind);
    if (cursors.length) query.set("after", cursors.at(-1));
    return call("GET", `items?${query}`);
  }
}
