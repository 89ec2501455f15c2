// An editor's side of a task, through the official ACP SDK. Usage: node editor.js ELPIS

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

// The SDK only logs a message that does not fit its schema.
console.error = (...parts) => assert.fail(JSON.stringify(parts));

const [elpis, cwd] = [process.argv[2], process.cwd()];
const child = spawn(elpis, ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
const [updates, asked] = [[], []];
const said = (kind) => updates.filter((update) => update.sessionUpdate === kind).map((update) => update.content.text).join("");
const editor = {
  async sessionUpdate({ sessionId, update }) {
    updates.push(update);
    if (said("agent_message_chunk").endsWith("on and on") && !said("user_message_chunk")) await agent.notify("session/cancel", { sessionId });
  },
  async requestPermission({ toolCall, options }) {
    asked.push(toolCall);
    const kind = toolCall.content.some((part) => part.type === "diff") ? "allow_once" : "reject_once";
    return { outcome: { outcome: "selected", optionId: options.find((option) => option.kind === kind).optionId } };
  },
};
const { agent } = client({ name: "editor" })
  .onNotification("session/update", ({ params }) => editor.sessionUpdate(params))
  .onRequest("session/request_permission", ({ params }) => editor.requestPermission(params))
  .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));

await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
const mcpServers = [{ name: "given", command: elpis, args: ["mcp", "serve"], env: [] }];
const { sessionId, modes } = await agent.request("session/new", { cwd, mcpServers });
assert.equal(modes.currentModeId, "auto");

const buffer = { type: "resource", resource: { uri: `file://${cwd}/new.py`, text: "unsaved text" } };
const first = await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: "fix the add test" }, buffer] });
assert.equal(first.stopReason, "end_turn");
assert.match(said("agent_message_chunk"), /^w1 w2 [^]*Fixed/);
assert.equal(said("agent_thought_chunk"), "Hmm.");
const [oldText, newText] = ["-", "+"].map((sign) => `def add(a, b):\n    return a ${sign} b\n`);
assert.deepEqual(asked[0].content, [{ type: "diff", path: `${cwd}/calc.py`, oldText, newText }]);
assert.match(asked[1].title, /touch ran/);
const find = (kind, holds) => assert.ok(updates.some((update) => update.sessionUpdate === kind && holds(update)), kind);
find("tool_call", (call) => call.kind === "edit" && call.locations[0].path === `${cwd}/calc.py`);
find("tool_call_update", (call) => call.status === "failed");
find("plan", (plan) => plan.entries[0].content === "mend add");
find("available_commands_update", (update) => update.availableCommands.some((command) => command.name === "review"));

await agent.request("session/set_mode", { sessionId, modeId: "plan" });
assert.equal((await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: "go on" }] })).stopReason, "cancelled");
find("current_mode_update", (update) => update.currentModeId === "plan");

assert.equal((await agent.request("session/list", { cwd })).sessions[0].sessionId, sessionId);
await agent.request("session/load", { sessionId, cwd, mcpServers: [] });
assert.equal(said("user_message_chunk"), "fix the add testgo on");
await agent.request("session/set_mode", { sessionId, modeId: "auto" });
child.stdin.end();
assert.deepEqual(await once(child, "exit"), [0, null]);
