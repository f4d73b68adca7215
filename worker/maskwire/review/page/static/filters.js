// The controls that narrow the list of messages.

import { byId, fill } from "./dom.js";
import { button } from "./keys.js";

const KINDS = { "": "All", held: "Held", copy: "Copies", audit: "Audits" };
const kinds = Object.keys(KINDS);
const names = new Intl.DisplayNames("en", { type: "language" });

export function languageName(code) {
  const own = { und: "No language", other: "Other language" }[code];
  return own ?? (/^[a-z]{2,3}(-[A-Za-z]{4})?$/.test(code) ? names.of(code) : code);
}

export const nextKind = (kind) => kinds[(kinds.indexOf(kind) + 1) % kinds.length];

/** `filter` is called with each change, such as {language: "es"}. */
export function setUpFilters(filter) {
  fill(byId("kinds"), kinds.map((kind) => button({ keys: [], name: KINDS[kind], run: () => filter({ kind }) })));
  for (const name of ["language", "topic"]) {
    byId(name).addEventListener("change", ({ target }) => {
      // Otherwise the next shortcut would choose an option.
      target.blur();
      filter({ [name]: target.value });
    });
  }
}

export function showFilters(filters, { languages, topics }) {
  kinds.forEach((kind, place) => byId("kinds").children[place].setAttribute("aria-pressed", kind === filters.kind));
  showChoices(byId("language"), "All languages", languages, filters.language, languageName);
  showChoices(byId("topic"), "All topics", topics, filters.topic, String);
}

function showChoices(select, all, values, chosen, nameOf) {
  if (select === document.activeElement) return;
  fill(select, [...new Set(["", ...values, chosen])].map((value) => new Option(value ? nameOf(value) : all, value)));
  select.value = chosen;
}
