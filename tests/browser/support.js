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
export const ADMIN_TOKEN = "browser-admin-token-0123456789abcdef";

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

/**
 * An A2A agent at every path, which takes any token but `wrong`. `answer` gives the state and text of a task, or nothing
 * to hang up; a third value holds its artifacts. It agrees to cancel, and goes on until the test changes a task's state.
 */
async function startPartner() {
  const partner = { card: { name: "Partner", description: "Answers questions." }, answer: () => ["completed", "Done."], tasks: [] };
  partner.server = createServer(async (request, response) => {
    const reply = (body) => response.setHeader("content-type", "application/json").end(JSON.stringify(body));
    const path = request.url.split("/.well-known/")[0];
    if (request.method === "GET") return reply({ protocolVersion: "0.3.0", version: "1.0.0", url: PARTNER + path, ...partner.card });
    if (request.headers.authorization === "Bearer wrong") return response.writeHead(401).end();
    const { id, method, params } = await json(request);
    const known = partner.tasks.find((task) => task.id === params.id);
    if (known) return reply({ jsonrpc: "2.0", id, result: known });
    if (method !== "message/send") return reply({ jsonrpc: "2.0", id, error: { code: -32001, message: "No such task." } });
    const [state, text, artifacts] = (await partner.answer(path)) ?? [];
    if (!state) return response.destroy();
    const message = { kind: "message", messageId: crypto.randomUUID(), role: "agent", parts: [{ kind: "text", text }] };
    partner.tasks.push({ kind: "task", id: crypto.randomUUID(), contextId: "c", status: { state, message }, artifacts });
    reply({ jsonrpc: "2.0", id, result: partner.tasks.at(-1) });
  });
  await once(partner.server.listen(0, "127.0.0.1"), "listening");
  return partner;
}

/** Runs the server whose configuration is in `folder`. `logged` gives the first match of a pattern in its log. */
export async function serve(folder, address = "127.0.0.1:0") {
  const server = spawn(process.env.TEST_POSTERN, ["serve", "--config", "postern.toml", "--listen", address], { cwd: folder, env: {} });
  const [exited, lines] = [once(server, "exit"), []];
  createInterface(server.stderr).on("line", (line) => lines.push(line));
  const logged = async (pattern) => {
    await expect.poll(() => lines.join("\n")).toMatch(pattern);
    return lines.join("\n").match(pattern)[1];
  };
  const stop = () => (server.kill("SIGKILL"), exited);
  try {
    return { address: await logged(/\baddress=(\S+)/), logged, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export const FIRST_LINK = /(\/console\/join\S+)/;

export const test = base.extend({
  /** Lines for the top of the server's configuration. */
  settings: ["", { option: true }],

  postern: async ({ settings }, use) => {
    const [folder, partner] = [await mkdtemp(join(tmpdir(), "postern-browser-")), await startPartner()];
    const connectTo = `"${new URL(PARTNER).host}" = "http://127.0.0.1:${partner.server.address().port}"`;
    await writeFile(join(folder, "postern.toml"), `${settings}\nadmin_token = "${ADMIN_TOKEN}"\n[egress.connect_to]\n${connectTo}\n`);
    let server = await serve(folder);
    const origin = `http://${server.address}`;
    const [stop, resume] = [() => server.stop(), async () => (server = await serve(folder, server.address))];
    try {
      await use({ origin, link: await server.logged(FIRST_LINK), folder, partner, admin: new Client(origin, ADMIN_TOKEN), stop, resume });
    } finally {
      await stop();
      partner.server.close();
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

/** Adds a person with this role, and accepts their invitation. Returns their first key. */
export async function invite(page, postern, email, role = "member") {
  await postern.admin.api("POST", "/users", { email, role });
  const { url } = await postern.admin.api("POST", `/users/${email}/invitation`, {});
  const link = `/console/join${new URL(url).search}`;
  if (role !== "guest") return signUp(page, { link });
  await page.goto(link);
  await page.getByRole("button", { name: "Show my key" }).click();
  return page.getByRole("group", { name: "your key" }).textContent();
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const follow = (page, name) => page.getByRole("link", { name, exact: true }).click();

/** Sends a message from Try it. */
export async function say(page, text) {
  await page.waitForLoadState();
  await page.getByLabel("Message").fill(text);
  await page.getByLabel("Message").press("Enter");
  await expect(page.locator(".bubble.own", { hasText: text })).toBeVisible();
}
