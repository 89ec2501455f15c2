// An editor's menus, usage, login and closing, through the official ACP SDK. Usage: node editor_menus.js ELPIS

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";

/** @import { SessionConfigOption, SessionUpdate } from "@agentclientprotocol/sdk" */

// The SDK only logs a message that does not fit its schema.
console.error = (...parts) => assert.fail(JSON.stringify(parts));

const cwd = process.cwd();
const child = spawn(process.argv[2], ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
/** @type {SessionUpdate[]} */
const updates = [];
const modelsListed = Promise.withResolvers();
const { agent } = client({ name: "editor" })
  .onNotification("session/update", ({ params: { update } }) => {
    updates.push(update);
    if (update.sessionUpdate === "config_option_update" && JSON.stringify(update).includes('"other"')) modelsListed.resolve();
  })
  .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));

/** @type {(menus: SessionConfigOption[]) => Record<string, string | boolean>} */
const chosen = (menus) => Object.fromEntries(menus.map((menu) => [menu.id, menu.currentValue]));

const { authMethods, agentCapabilities } = await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
assert.deepEqual(agentCapabilities.sessionCapabilities, { list: {}, resume: {}, close: {} });
const { sessionId, configOptions } = await agent.request("session/new", { cwd, mcpServers: [] });
assert.deepEqual(chosen(configOptions), { mode: "auto", approve: "ask", model: "scripted", effort: "default" });

await modelsListed.promise;
for (const [configId, value] of Object.entries({ mode: "build", approve: "edits", model: "other", effort: "high" })) {
  const response = await agent.request("session/set_config_option", { sessionId, configId, value });
  assert.equal(chosen(response.configOptions)[configId], value);
}
await assert.rejects(agent.request("session/set_config_option", { sessionId, configId: "approve", value: "maybe" }), { code: -32602 });

const go = { sessionId, prompt: [{ type: "text", text: "go" }] };
assert.equal((await agent.request("session/prompt", go)).stopReason, "end_turn");
const usage = updates.findLast((update) => update.sessionUpdate === "usage_update");
assert.ok(usage.used > 0 && usage.size > usage.used, JSON.stringify(usage));

await assert.rejects(agent.request("session/prompt", go), { code: RequestError.authRequired().code });
await agent.request("authenticate", { methodId: authMethods[0].id });
assert.equal((await agent.request("session/prompt", go)).stopReason, "end_turn");

await agent.request("session/close", { sessionId });
await assert.rejects(agent.request("session/prompt", go), { code: -32602 });
const resumed = await agent.request("session/resume", { sessionId, cwd });
assert.equal(chosen(resumed.configOptions).model, "other");
assert.ok(updates.every((update) => update.sessionUpdate !== "user_message_chunk"));

// Only the model that the settings name has a price.
const priced = await agent.request("session/new", { cwd, mcpServers: [] });
await agent.request("session/prompt", { ...go, sessionId: priced.sessionId });
const { cost } = updates.findLast((update) => update.sessionUpdate === "usage_update");
assert.ok(cost.amount > 0 && cost.currency === "USD", JSON.stringify(cost));
child.stdin.end();
assert.deepEqual(await once(child, "exit"), [0, null]);
