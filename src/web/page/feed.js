// A shared worker, with the one stream of events for all tabs. A browser opens only six connections to a server.

/** @typedef {{watch: string, slot: string, tab: string}} Wish */

/** Where the batches of each watch go. @type {Map<string, MessagePort>} */
const ports = new Map();
/** The path of the feed, once it is open. @type {Promise<string> | undefined} */
let feed;

/** Passes a batch on. An empty one tells the tab that it has been cut off. @param {string} watch @param {string} batch */
const deliver = (watch, batch) => ports.get(watch)?.postMessage({ watch, batch });

/** @returns {Promise<string>} */
function openFeed() {
  const path = `feed/${crypto.randomUUID()}`;
  const events = new EventSource(path);
  return new Promise((resolve, reject) => {
    events.onopen = () => resolve(path);
    events.onmessage = ({ data }) => {
      const space = data.indexOf(" ");
      deliver(data.slice(0, space), data.slice(space + 1));
    };
    events.onerror = () => {
      events.close();
      feed = undefined;
      reject(new Error("The feed has ended."));
      for (const watch of ports.keys()) deliver(watch, "");
    };
  });
}

/** @param {Wish} wish @param {MessagePort} port */
async function serve({ watch, slot, tab }, port) {
  ports.set(watch, port);
  try {
    feed ??= openFeed();
    const path = `${await feed}/${watch}`;
    const response = await fetch(path, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ slot, tab }) });
    if (!response.ok) return deliver(watch, "");
    // The tab holds this lock for as long as it watches, and loses it even if it crashes.
    await navigator.locks.request(watch, () => fetch(path, { method: "DELETE" }));
  } catch {
    deliver(watch, "");
  } finally {
    ports.delete(watch);
  }
}

addEventListener("connect", (event) => {
  const [port] = /** @type {MessageEvent} */ (event).ports;
  port.onmessage = ({ data }) => void serve(data, port);
});

export {};
