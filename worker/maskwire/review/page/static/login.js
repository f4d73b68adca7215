// Signing in: through a trusted proxy, a token in the address, or the form.

import { call, token } from "./api.js";
import { byId } from "./dom.js";

/** Moves `#token=...` out of the address, and says whether there was one. */
export function takeTokenFromAddress() {
  const given = location.hash.match(/^#token=(.*)/)?.[1];
  if (given === undefined) return false;
  history.replaceState(null, "", location.pathname + location.search);
  // A plus sign is common in a token, and is not a space here.
  token.set(new URLSearchParams(`t=${given.replace(/[+&]/g, encodeURIComponent)}`).get("t"));
  return true;
}

/** Resolves once the service knows who this is. Rejects if the service cannot be asked. */
export async function signIn() {
  if (await accepts(null)) return token.forget();
  const form = byId("login");
  const field = byId("token");
  while (!token.get() || !(await accepts(token.get()))) {
    byId("login-error").textContent = token.get() ? "That token was not accepted." : "";
    token.forget();
    byId("outage").hidden = byId("app").hidden = true;
    form.hidden = false;
    field.focus();
    await new Promise((resolve) => {
      form.onsubmit = (event) => {
        event.preventDefault();
        resolve();
      };
    });
    token.set(field.value.trim());
    form.reset();
  }
  form.hidden = true;
}

export function signOut() {
  token.forget();
  location.reload();
}

async function accepts(bearer) {
  try {
    await call("GET", "summary", undefined, bearer);
    return true;
  } catch (error) {
    if (error.status === 401) return false;
    throw error;
  }
}
