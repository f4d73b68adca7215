// The Approved wordings view: what skips review, and withdrawing it.

import { call } from "./api.js";
import { byId, directed, element, fill, notify, scrollToCurrent, showList } from "./dom.js";
import { Entries } from "./entries.js";
import { fromNow } from "./format.js";
import { Gate } from "./gate.js";
import { button, listCommands } from "./keys.js";
import { shownWording } from "./text.js";
import { scope } from "./wordings.js";

export class ApprovedView {
  #wordings = new Entries();
  #openId;
  #gate;

  constructor(onDecided) {
    const withdraw = {
      keys: ["w"],
      name: "Withdraw",
      once: true,
      run: () => this.#wordings.current && this.#gate.pass(() => this.#withdraw().then(onDecided)),
    };
    this.#gate = new Gate([...fill(byId("withdraw"), [button(withdraw, "danger")]).children]);
    this.moves = listCommands("wording", (step) => this.#choose(this.#wordings.neighbour(step)));
    this.commands = [withdraw];
  }

  async refresh(_summary, watching) {
    const { wordings } = await call("GET", "wordings");
    const newestFirst = wordings.toSorted((one, other) => other.at - one.at);
    this.#wordings.update(newestFirst, watching || this.#gate.busy);
    this.#show();
  }

  #choose(wording) {
    if (!wording || this.#gate.busy) return;
    this.#wordings.current = wording;
    this.#show();
  }

  async #withdraw() {
    try {
      await call("DELETE", `wordings/${encodeURIComponent(this.#wordings.current.id)}`);
      notify("Withdrew the wording");
    } catch (error) {
      if (error.status !== 404) throw error;
      notify("That wording had been withdrawn already");
    }
    this.#wordings.removeCurrent();
    this.#show();
  }

  #show() {
    const { all, current } = this.#wordings;
    showList(byId("approved-list"), all, current, describe, (wording) => this.#choose(wording));
    byId("no-approval").textContent = "No wording is approved.";
    byId("no-approval").hidden = Boolean(current);
    byId("approval").hidden = !current;
    if (current) {
      const approval = element("b", "", `Approved by ${current.by} ${fromNow(current.at)}`);
      byId("approval-facts").replaceChildren(approval, ...scope(current));
    }
    if (current?.id === this.#openId) return;
    this.#openId = current?.id;
    fill(byId("approved-wording"), shownWording(current?.parts ?? [], "readable"));
    this.#gate.pause();
    scrollToCurrent(byId("approved-list"));
  }
}

function describe({ parts, topic, at }) {
  const details = element("p", "details", element("span", "", topic), element("time", "", fromNow(at)));
  return [fill(directed(element("p", "excerpt")), shownWording(parts)), details];
}
