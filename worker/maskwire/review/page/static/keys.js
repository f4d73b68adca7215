// Commands, and the keys and buttons that run them.
// A command is {keys, name, run, once}. One marked `once` ignores a held key and the second click of a double click.

import { element } from "./dom.js";

const LABEL_KEYS = "1234567890qwerty";
const KEY_NAMES = { arrowleft: "←", arrowright: "→", arrowup: "↑", arrowdown: "↓", escape: "Esc" };

export function keyCap(key) {
  const name = key.split("+").map((part) => KEY_NAMES[part] ?? part[0].toUpperCase() + part.slice(1));
  return element("kbd", "", name.join(" "));
}

export function button(command, className = "") {
  const [key] = command.keys;
  const made = element("button", className, element("span", "", command.name));
  if (key) {
    made.setAttribute("aria-keyshortcuts", key);
    made.prepend(keyCap(key));
    made.firstChild.setAttribute("aria-hidden", true);
  }
  // With the focus on it after a click, Space would run it again, on the next message.
  made.addEventListener("mousedown", (event) => event.preventDefault());
  made.addEventListener("click", (event) => {
    if (!(command.once && event.detail > 1)) command.run();
  });
  return made;
}

/** A command for each label. Those past the last key are reached with Tab. */
export function labelCommands(labels, apply) {
  return labels.map((name, place) => ({ keys: [...LABEL_KEYS.charAt(place)], name, run: () => apply(name) }));
}

/** The label for something that must be masked, though nobody has said what it is. */
export const anyLabel = (labels) => (labels.includes("IDENTIFIER") ? "IDENTIFIER" : labels[0]);

/** Commands for j and k, and the arrows that do the same. */
export function listCommands(noun, move) {
  return [
    { keys: ["j", "arrowdown"], name: `next ${noun}`, run: () => move(1) },
    { keys: ["k", "arrowup"], name: "previous", run: () => move(-1) },
  ];
}

/** The step through the text that an arrow key means, since left is forwards in Arabic. */
export const stepOf = (key, text) => (key.endsWith("left") === text.matches(":dir(rtl)") ? 1 : -1);

export function legend(commands) {
  return commands.map(({ keys, name }) => element("span", "", ...keys.map(keyCap), name));
}

export function dispatch(event, commands) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target instanceof HTMLSelectElement) return;
  // A held Enter would click the focused button again and again.
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  // On a Russian or Arabic layout, a key counts as the Latin one in its place.
  const name = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "");
  // Some layouts need Shift for a digit, so it counts only with named keys.
  const key = (event.shiftKey && name.length > 1 ? "shift+" : "") + name.toLowerCase();
  const command = commands.find(({ keys }) => keys.includes(key));
  if (!command) return;
  event.preventDefault();
  if (!(command.once && event.repeat)) command.run(key);
}
