// Every page, with sample data.

import { expect } from "@playwright/test";
import { inspect } from "./inspect.js";
import { SETTINGS, populate } from "./sample.js";
import { Client, invite, say, signUp, test } from "./support.js";

test.use({ settings: SETTINGS });

test("every page fits its screen, and axe-core finds nothing serious", async ({ page, postern }) => {
  test.slow();
  const visit = async (name, path, status = 200) => {
    expect((await page.goto(path)).status(), path).toBe(status);
    await inspect(page, name);
  };

  await visit("sign-in", "/");
  await visit("join", postern.link);
  await signUp(page, postern);
  await inspect(page, "welcome");
  await visit("first-steps", "/console");
  await visit("not-found", "/console/nothing", 404);

  const { failed, open } = await populate(postern);
  const client = await postern.admin.api("POST", "/oauth-clients", { name: "Help desk", redirect_uris: ["https://desk.example/back"] });
  const pages = {
    overview: "",
    agents: "/agents",
    "new-agent": "/new-agent",
    "agent-activity": "/agents/invoice-reader",
    "agent-a2a": "/agents/market-scout/a2a",
    "agent-queue": "/agents/market-scout/queue",
    "agent-connect": "/agents/market-scout/keys",
    "agent-settings": "/agents/invoice-reader/settings",
    "agent-template": "/agents/market-scout/settings",
    confirmation: "/agents/market-scout/delete",
    tasks: "/tasks",
    "task-failed": `/tasks/${failed}`,
    "task-open": `/tasks/${open}`,
    refusals: "/refusals",
    usage: "/usage",
    catalog: "/catalog",
    "catalog-agent": "/catalog/market-scout",
    account: "/account",
    modules: "/settings",
    integrations: "/settings/integrations",
    "new-endpoint": "/settings/new-endpoint",
    endpoint: "/settings/endpoints/translator",
    "endpoint-queue": "/settings/endpoints/translator/queue",
    rules: "/settings/rules",
    checks: "/settings/checks",
    identity: "/settings/identity",
    "single-sign-on": "/settings/sso",
    "oauth-clients": "/settings/oauth-clients",
    "oauth-client": `/settings/oauth-clients/${client.client_id}`,
    people: "/settings/people",
    person: "/settings/people/finance@acme.example",
    keys: "/settings/keys",
    audit: "/settings/audit",
    tenants: "/settings/tenants",
    tenant: "/settings/tenants/labs",
  };
  for (const [name, path] of Object.entries(pages)) await visit(name, `/console${path}`);

  await page.goto("/console/agents/support-triage/try");
  await say(page, "The export has been stuck since Monday.");
  await expect(page.locator(".outcome")).toContainText("completed");
  await inspect(page, "agent-try");

  await page.goto("/console/settings/people");
  await page.getByLabel("Email").fill("admin@acme.example");
  await page.getByRole("button", { name: "Invite" }).click();
  await expect(page.getByLabel("Email")).toHaveAccessibleDescription(/has joined already/);
  await inspect(page, "form-error");
});

test("a member's pages hold the longest names at any width", async ({ page, postern }) => {
  const [agent, email] = ["w".repeat(63), `${"w".repeat(60)}@${"w".repeat(60)}.example`];
  const member = new Client(postern.origin, await invite(page, postern, email));
  await postern.admin.api("POST", "/agents", { name: agent, type: "echo", owner: email, exposed: true });
  const task = await member.task(agent, "w".repeat(500));

  for (const path of ["", "/agents", `/agents/${agent}`, `/agents/${agent}/a2a`, "/tasks", `/tasks/${task.id}`, "/catalog", `/catalog/${agent}`, "/settings/audit"]) {
    expect((await page.goto(`/console${path}`)).status(), path).toBe(200);
    for (const width of [320, 800, 1100]) {
      await page.setViewportSize({ width, height: 850 });
      const spilling = await page.locator("html, .card").evaluateAll((boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).length);
      expect.soft(spilling, `${path} at ${width}`).toBe(0);
    }
  }
});

test("a chart explains the step under the pointer", async ({ page, postern }) => {
  const admin = new Client(postern.origin, await signUp(page, postern));
  await postern.admin.api("POST", "/agents", { name: "echo", type: "echo", exposed: true });
  await admin.task("echo", "hello");
  await page.goto("/console");
  await page.locator(".chart rect.completed").hover();
  await expect(page.locator(".tip:visible")).toContainText("1 completed, 0 failed");
});
