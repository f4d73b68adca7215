// Starts the page, switches between its views and keeps them current.
// A view has `refresh(summary, watching)`, `commands` that its buttons show, and `moves` that the footer lists.

import { call } from "./api.js";
import { ApprovedView } from "./approved.js";
import { byId, fill } from "./dom.js";
import { showHeader } from "./header.js";
import { dispatch, legend } from "./keys.js";
import { signIn, signOut, takeTokenFromAddress } from "./login.js";
import { MessagesView } from "./messages.js";
import { WordingsView } from "./wordings.js";

const POLL_MS = 2000;
// A list is read again when the summary changes, and now and then in case changes cancelled out.
const STALE_MS = 30_000;
const NAMES = ["messages", "wordings", "approved"];

const viewName = () => NAMES.find((name) => location.hash === `#${name}`) ?? NAMES[0];
const nextView = {
  keys: ["v"],
  name: "next view",
  once: true,
  run: () => (location.hash = NAMES[(NAMES.indexOf(viewName()) + 1) % NAMES.length]),
};

let views;
let signedIn = false;
let refreshed = null;
let urgent = false;
let wake = () => {};

function refreshNow() {
  urgent = true;
  wake();
}

function showView() {
  for (const name of NAMES) {
    byId(`${name}-view`).hidden = name !== viewName();
    document.querySelector(`nav [href="#${name}"]`).setAttribute("aria-current", name === viewName() && "page");
  }
  fill(byId("keys"), legend([...views[viewName()].moves, nextView]));
}

async function refresh(forced) {
  if (!signedIn) await signIn();
  signedIn = true;
  const summary = await call("GET", "summary");
  if (!views) {
    views = {
      messages: new MessagesView(summary, refreshNow),
      wordings: new WordingsView(summary, refreshNow),
      approved: new ApprovedView(refreshNow),
    };
    showView();
  }
  showHeader(summary);
  byId("app").hidden = false;
  const state = JSON.stringify(summary);
  if (forced || refreshed?.state !== state || Date.now() - refreshed.at > STALE_MS) {
    const name = viewName();
    await views[name].refresh(summary, refreshed?.name === name);
    refreshed = { name, state, at: Date.now() };
  }
}

async function keepCurrent() {
  for (;;) {
    const forced = urgent;
    urgent = false;
    try {
      if (!document.hidden || !views) await refresh(forced);
      byId("outage").hidden = true;
    } catch (error) {
      if (refreshed) refreshed.state = null;
      if (error.status === 401) signedIn = false;
      byId("outage").textContent = `${error.message} Trying again…`;
      byId("outage").hidden = false;
    }
    if (urgent) continue;
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, POLL_MS);
    });
  }
}

addEventListener("hashchange", () => {
  if (takeTokenFromAddress()) return location.reload();
  if (views) showView();
  byId("notice").replaceChildren();
  refreshNow();
});
addEventListener("keydown", (event) => {
  if (byId("app").hidden) return;
  const { moves, commands } = views[viewName()];
  dispatch(event, [...moves, ...commands, nextView]);
});
document.addEventListener("visibilitychange", refreshNow);
byId("sign-out").addEventListener("click", signOut);
takeTokenFromAddress();
keepCurrent();
