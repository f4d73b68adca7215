// Building elements. Strings always become text nodes, never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** With "auto", the first letter decides the direction. Children that have one of their own are passed over. */
export function directed(made, direction = "auto") {
  made.dir = direction;
  return made;
}

/** Replaces the children with a list that may be too long to spread into a call. */
export function fill(parent, children) {
  const fragment = new DocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
  return parent;
}

/** Unlike `disabled`, this leaves the keyboard's focus where it is. */
export function enable(button, enabled) {
  button.setAttribute("aria-disabled", !enabled);
}

export function showList(list, entries, current, describe, choose) {
  const rows = entries.map((entry) => {
    const row = element("li", "", ...describe(entry));
    row.setAttribute("aria-current", entry.id === current?.id);
    row.addEventListener("click", () => choose(entry));
    return row;
  });
  fill(list, rows);
}

export function scrollToCurrent(list) {
  list.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

let noticeTimer;

/** Says what came of an action. `tone` is "done" or "problem". */
export function notify(sentence, tone = "done") {
  const notice = byId("notice");
  notice.textContent = sentence;
  notice.className = tone;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), tone === "done" ? 5000 : 15000);
}
