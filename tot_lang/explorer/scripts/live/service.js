// Requests to the server, and links that lead back to a search.

const SESSIONS = "api/tot/sessions";
const NEEDS_TOKEN = "This server needs a token. Open the link that tot serve prints, which ends in #token=…";

export const addressPart = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

/** The token stays in the fragment, which a browser never sends. */
export function linkTo(session) {
  const parts = Object.entries({ token: addressPart("token"), session }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

export const sessionPath = (...parts) => [SESSIONS, ...parts.map(encodeURIComponent)].join("/");

/** An error has the server's own words, and its `status` unless the server could not be reached. */
export async function send(method, path, body, signal) {
  const token = addressPart("token");
  const headers = {
    ...(token && { Authorization: `Bearer ${token}` }),
    ...(body && { "Content-Type": "application/json" }),
  };
  const response = await fetch(path, { method, headers, body: body && JSON.stringify(body), signal }).catch(
    () => {
      throw new Error("The server cannot be reached.");
    },
  );
  if (response.ok) return response;
  const { status } = response;
  const { detail } = await response.json().catch(() => ({}));
  throw Object.assign(
    new Error(status === 401 ? NEEDS_TOKEN : (detail ?? `The server answered ${status}.`)),
    { status },
  );
}

/** Returns whether the reader has confirmed it, and it is gone. */
export async function deleteSession(id) {
  if (!confirm("Delete this search and its run? It cannot be undone.")) return false;
  await request("DELETE", sessionPath(id));
  return true;
}

export async function request(method, path, body, signal) {
  const response = await send(method, path, body, signal);
  return response.status === 204 ? null : response.json();
}
