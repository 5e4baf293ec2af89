// Calls to the server. Each ends, with an answer or with an error to show.

import { find } from "./dom.js";

const TIMEOUT_SECONDS = 60;
// It stays in this page's memory only.
let token = null;
let asking = null;

// Returns the answer's JSON, with { error, status, mayRetry } where it failed.
export async function call(method, path, fields = null) {
  const body = fields && new FormData();
  for (const [name, value] of fields ?? []) body.append(name, ...[value].flat());
  const [stop, used] = [new AbortController(), token];
  const timer = setTimeout(() => stop.abort(), 1000 * TIMEOUT_SECONDS);
  let response;
  try {
    const headers = used ? { Authorization: `Bearer ${used}` } : {};
    response = await fetch(`v1/${path}`, { method, body, headers, signal: stop.signal, cache: "no-store" });
    if (response.ok) return response.status === 204 ? {} : await response.json();
  } catch {
    const cause = stop.signal.aborted ? `within ${TIMEOUT_SECONDS} seconds` : "at all; check that it is running";
    return { error: `The server did not answer ${cause}`, mayRetry: true };
  } finally {
    clearTimeout(timer);
  }
  const { status } = response;
  if (status === 401 && (token !== used || (await askForToken(used)))) return call(method, path, fields);
  if (status === 401) return { error: "This server needs its token", status, mayRetry: true };
  const answer = await response.json().catch(() => ({}));
  return { error: `The server failed, with status ${status}`, ...answer, status, mayRetry: status >= 500 || status === 408 };
}

// The fields by which the server knows a person.
export const whom = ({ person, id }) => [["name", person], ...(id ? [["id", id]] : [])];

export const query = (fields) => new URLSearchParams(fields);

function askForToken(refused) {
  const [dialog, input] = [find("#sign-in"), find("#sign-in input")];
  asking ??= new Promise((resolve) => {
    dialog.returnValue = input.value = "";
    find("#sign-in .fault").textContent = refused ? "That token is wrong. Check it, and try again." : "";
    dialog.onclose = () => {
      [asking, token] = [null, dialog.returnValue === "ok" ? input.value.trim() : null];
      resolve(dialog.returnValue === "ok");
    };
    dialog.showModal();
  });
  return asking;
}
