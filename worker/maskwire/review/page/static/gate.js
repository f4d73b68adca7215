// Keeps a decision from landing on something that the reviewer has not seen yet.

import { enable, notify } from "./dom.js";

// Longer than the gap in a double tap, and shorter than reading a message.
const GLANCE_MS = 400;

export class Gate {
  #buttons;
  #busy = false;
  #timer = null;
  #closed = false;

  constructor(buttons) {
    this.#buttons = buttons;
  }

  /** Whether a decision or another page is on its way. What is open must not be edited or replaced meanwhile. */
  get busy() {
    return this.#busy;
  }

  /** Call when something new is shown. */
  pause() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#timer = null;
      this.#show();
    }, GLANCE_MS);
    this.#show();
  }

  /** Whether what is open can no longer be decided. */
  set closed(closed) {
    this.#closed = closed;
    this.#show();
  }

  /** Runs `decide` unless it comes too soon or too late. */
  async pass(decide) {
    if (!this.#timer && !this.#closed) await this.hold(decide);
  }

  /** Runs `work` with the gate shut, unless it is shut already, and tells the reviewer if it fails. */
  async hold(work) {
    if (this.#busy) return;
    this.#busy = true;
    this.#show();
    try {
      await work();
    } catch (error) {
      notify(error.message, "problem");
    } finally {
      this.#busy = false;
      this.#show();
    }
  }

  /** Keeps one button disabled, whatever the others are. */
  block(button, blocked) {
    button.classList.toggle("blocked", blocked);
    this.#show();
  }

  #show() {
    for (const button of this.#buttons) {
      enable(button, !this.#busy && !this.#timer && !this.#closed && !button.classList.contains("blocked"));
      button.classList.toggle("busy", this.#busy);
    }
  }
}
