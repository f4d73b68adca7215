// Calls to the review service, and the token that they carry.

const TOKEN = "maskwire-token";
const SESSION = "maskwire-session";
// A write waits for Kafka, which may take two minutes to give up.
const READ_MS = 15_000;
const WRITE_MS = 120_000;

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value) => sessionStorage.setItem(TOKEN, value),
  forget: () => sessionStorage.removeItem(TOKEN),
};

export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

// Each tab gets its own share of the queue, also where people share a token.
const session = sessionStorage.getItem(SESSION) ?? randomId();
sessionStorage.setItem(SESSION, session);

const asSentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

/** `status` is 0 if no answer came. */
export class ApiError extends Error {
  constructor(status, body) {
    const unexplained = status ? `The service gave an unexpected answer (${status}).` : "The service does not answer.";
    super(body?.error ? asSentence(body.error) : unexplained);
    this.status = status;
    this.verdict = body?.verdict;
  }
}

export async function call(method, path, body, bearer = token.get()) {
  const headers = { "Maskwire-Session": session };
  if (bearer) {
    // A header holds bytes, and fetch would refuse other characters as if the network were down.
    headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(bearer))}`;
  }
  if (body) headers["Content-Type"] = "application/json";
  const response = await fetch(`api/${path}`, {
    method,
    headers,
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(method === "GET" || path.endsWith("/preview") ? READ_MS : WRITE_MS),
  }).catch(() => {
    throw new ApiError(0);
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok || !answer) throw new ApiError(response.status, answer);
  return answer;
}
