// Requests to the server. The page's own address says whose work it is, and which kata.
const SECONDS = 20;

// The server said no. The message is for the learner.
export class Denied extends Error {}

export async function ask(action, body, query = "") {
  const options = { signal: AbortSignal.timeout(SECONDS * 1000) };
  if (body) {
    options.method = "POST";
    options.headers = { "Content-Type": "application/json" };
    options.body = JSON.stringify(body);
  }
  const response = await fetch(`${action}${location.search}${query}`, options);
  if (response.ok || response.status === 409) return response;
  if (response.status > 500) throw new Error("A proxy cannot reach the server.");
  const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Denied(isOurs ? await response.text() : `A proxy refused that: ${response.status}.`);
}
