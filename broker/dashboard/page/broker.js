// Questions to the broker that served the page.

const PATIENCE_MS = 8000;

// From the origin, since fetch() refuses an address that has the key pair in it.
export const addressOf = (target) => new URL(`/_shoal/${target}`, location.origin).href;

// Throws an Error whose message is a sentence for the user.
export async function ask(target) {
  let reply;
  let text;
  try {
    reply = await fetch(addressOf(target), { signal: AbortSignal.timeout(PATIENCE_MS) });
    text = await reply.text();
  } catch {
    throw new Error(`The broker at ${location.host} is not answering.`);
  }
  if (reply.status === 401) throw new Error("The broker no longer accepts this key pair.");
  if (!reply.ok) throw new Error(text.trim() || `The broker answered ${reply.status}.`);
  return JSON.parse(text);
}
