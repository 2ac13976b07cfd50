// A server and a partner of its own for each test, both on loopback.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { test as base, expect } from "@playwright/test";

export const PASSWORD = "correct horse battery staple";
/** The server dials the partner on loopback in place of this host. */
export const PARTNER = "https://agents.partner.example";
const ADMIN_TOKEN = "browser-admin-token-0123456789abcdef";

/** One credential at the server. */
export class Client {
  constructor(origin, key) {
    Object.assign(this, { origin, key });
  }

  request(method, path, body) {
    const headers = { authorization: `Bearer ${this.key}`, "content-type": "application/json", accept: "application/json, text/event-stream" };
    return fetch(this.origin + path, { method, headers, body: JSON.stringify(body) });
  }

  async api(method, path, body) {
    const response = await this.request(method, `/api/v1${path}`, body);
    const reply = await response.json();
    expect(response.ok, JSON.stringify(reply)).toBe(true);
    return reply;
  }

  async holderOfNewKey(holder) {
    return new Client(this.origin, (await this.api("POST", "/keys", holder)).key);
  }

  send(agent, text, blocking = true) {
    const params = { message: { role: "user", parts: [{ kind: "text", text }] }, configuration: { blocking } };
    return this.request("POST", `/a2a/${agent}`, rpc("message/send", params));
  }

  async task(agent, text, blocking) {
    return (await (await this.send(agent, text, blocking)).json()).result;
  }

  async tool(name, input) {
    const response = await this.request("POST", "/mcp/v1/grid", rpc("tools/call", { name, arguments: input }));
    const { result } = await response.json();
    expect(result.isError, JSON.stringify(result)).toBeFalsy();
    return result.structuredContent;
  }

  /** Takes the next message from this agent's mailbox, and returns a way to reply to it. */
  async nextMessage() {
    const { messages } = await this.tool("read_messages", { wait_seconds: 50, limit: 1 });
    return (state, message) => this.tool("reply", { message_id: messages[0].message_id, state, message });
  }
}

const rpc = (method, params) => ({ jsonrpc: "2.0", id: 1, method, params });

/** An A2A agent at every path. `answer` gives the state and text of a task, or nothing to hang up. */
async function startPartner() {
  const partner = { card: { name: "Partner", description: "Answers questions." }, answer: () => ["completed", "Done."] };
  partner.server = createServer(async (request, response) => {
    const reply = (body) => response.setHeader("content-type", "application/json").end(JSON.stringify(body));
    const path = request.url.split("/.well-known/")[0];
    if (request.method === "GET") return reply({ protocolVersion: "0.3.0", version: "1.0.0", url: PARTNER + path, ...partner.card });
    const { id, method } = await json(request);
    if (method !== "message/send") return reply({ jsonrpc: "2.0", id, error: { code: -32001, message: "No such task." } });
    const [state, text] = (await partner.answer(path)) ?? [];
    if (!state) return response.destroy();
    const message = { kind: "message", messageId: crypto.randomUUID(), role: "agent", parts: [{ kind: "text", text }] };
    reply({ jsonrpc: "2.0", id, result: { kind: "task", id: crypto.randomUUID(), contextId: "c", status: { state, message } } });
  });
  await once(partner.server.listen(0, "127.0.0.1"), "listening");
  return partner;
}

/** The server's address and first link, from its log. */
function announcement(server) {
  return new Promise((resolve, reject) => {
    const seen = [];
    server.on("exit", () => reject(new Error(seen.join("\n"))));
    createInterface(server.stderr).on("line", (line) => {
      seen.push(line);
      const link = line.match(/\/console\/join\S+/)?.[0];
      if (link) resolve({ origin: `http://${seen.join(" ").match(/\baddress=(\S+)/)[1]}`, link });
    });
  });
}

export const test = base.extend({
  /** Lines for the top of the server's configuration. */
  settings: ["", { option: true }],

  postern: async ({ settings }, use) => {
    const [folder, partner] = [await mkdtemp(join(tmpdir(), "postern-browser-")), await startPartner()];
    const connectTo = `"${new URL(PARTNER).host}" = "http://127.0.0.1:${partner.server.address().port}"`;
    await writeFile(join(folder, "postern.toml"), `${settings}\nadmin_token = "${ADMIN_TOKEN}"\n[egress.connect_to]\n${connectTo}\n`);
    const options = ["serve", "--config", "postern.toml", "--listen", "127.0.0.1:0"];
    const server = spawn(process.env.TEST_POSTERN, options, { cwd: folder, env: {} });
    const exited = once(server, "exit");
    try {
      const { origin, link } = await announcement(server);
      await use({ origin, link, folder, partner, admin: new Client(origin, ADMIN_TOKEN) });
    } finally {
      server.kill("SIGKILL");
      partner.server.close();
      await exited;
      await rm(folder, { recursive: true });
    }
  },

  baseURL: ({ postern }, use) => use(postern.origin),

  /** Fails its test if a script throws or opens a dialog, or if the page breaks its own security policy. */
  page: async ({ page }, use) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => dialog.dismiss().then(() => faults.push(dialog.message())));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    await use(page);
    expect(faults).toEqual([]);
  },
});

/** Accepts the first start's link, and returns the admin's first key. */
export async function signUp(page, postern) {
  await page.goto(postern.link);
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByRole("button", { name: "Set password" }).click();
  return page.getByRole("group", { name: "your key" }).textContent();
}
