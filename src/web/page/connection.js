// Requests to the server, and listening to a session.

/** @typedef {(batch: string) => void} Listener */

/** What the server knows this tab by. */
const tab = crypto.randomUUID();

const worker = startWorker();

/** A request that gets no answer has the status 0. @param {string} method @param {string} path @param {object} [body] */
export const request = (method, path, body) =>
  fetch(path, { method, headers: { "content-type": "application/json" }, body: body && JSON.stringify(body) }).catch(() => Response.error());

/** The server's own words for a refusal, if it gave any. @param {Response} response @returns {Promise<string | undefined>} */
export const reasonOf = (response) => response.json().then((failure) => failure.message, () => undefined);

function startWorker() {
  if (!globalThis.SharedWorker) return undefined;
  const rules = { createScriptURL: () => "feed.js" };
  const address = /** @type {any} */ (globalThis).trustedTypes?.createPolicy("feed", rules).createScriptURL("") ?? "feed.js";
  return new SharedWorker(address, { type: "module" });
}

/**
 * Has `listener` called with each batch of the session, and with an empty one if it is cut off.
 * @param {string} slot
 * @param {Listener} listener
 * @param {AbortSignal} until
 */
export function listen(slot, listener, until) {
  if (!worker) return listenAlone(slot, listener, until);
  const watch = crypto.randomUUID();
  worker.port.onmessage = ({ data }) => void (data.watch === watch && !until.aborted && listener(data.batch));
  void navigator.locks.request(watch, async () => {
    if (until.aborted) return;
    worker.port.postMessage({ watch, slot, tab });
    await new Promise((resolve) => until.addEventListener("abort", resolve));
  });
}

/** For a browser that has no shared workers. @param {string} slot @param {Listener} listener @param {AbortSignal} until */
function listenAlone(slot, listener, until) {
  const events = new EventSource(`live/${slot}`);
  events.onmessage = ({ data }) => listener(data);
  events.onerror = () => listener("");
  until.addEventListener("abort", () => events.close());
}

/** The name under which this tab sends input, and gets it back. */
export const sender = worker ? tab : null;
