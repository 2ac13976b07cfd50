// Every page, in light, in dark and at a phone's width. Leaves a screenshot of each in target/browser.

import AxeBuilder from "@axe-core/playwright";
import { expect } from "@playwright/test";
import { SETTINGS, populate } from "./sample.js";
import { Client, signUp, test } from "./support.js";

const LOOKS = {
  light: { colorScheme: "light", width: 1360 },
  dark: { colorScheme: "dark", width: 1360 },
  phone: { colorScheme: "light", width: 375 },
};

test.use({ settings: SETTINGS });

test("every page fits its screen, and axe-core finds nothing serious", async ({ page, postern }) => {
  test.slow();
  const inspect = async (name) => {
    for (const [look, { colorScheme, width }] of Object.entries(LOOKS)) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 850 });
      await page.screenshot({ path: test.info().outputPath(`${name}.${look}.png`), fullPage: true, caret: "initial" });
      expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), `${name}, ${look}`).toBe(width);
      const axe = new AxeBuilder({ page }).setLegacyMode();
      // The dark page differs from the light one only in its colours.
      const { violations } = await (look === "dark" ? axe.withRules("color-contrast") : axe).analyze();
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      expect.soft(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)), `${name}, ${look}`).toEqual([]);
    }
  };
  const visit = async (name, path, status = 200) => {
    expect((await page.goto(path)).status(), path).toBe(status);
    await inspect(name);
  };

  await visit("sign-in", "/");
  await visit("join", postern.link);
  await signUp(page, postern);
  await inspect("welcome");
  await visit("first-steps", "/console");
  await visit("not-found", "/console/nothing", 404);

  const { answered, failed, open } = await populate(postern);
  const pages = {
    overview: "",
    agents: "/agents",
    "new-agent": "/new-agent",
    "agent-activity": "/agents/invoice-reader",
    "agent-a2a": "/agents/market-scout/a2a",
    "agent-connect": "/agents/market-scout/keys",
    "agent-try": `/agents/market-scout/try?tasks=${answered},${open}`,
    "agent-settings": "/agents/invoice-reader/settings",
    confirmation: "/agents/market-scout/delete",
    tasks: "/tasks",
    "task-failed": `/tasks/${failed}`,
    "task-open": `/tasks/${open}`,
    refusals: "/refusals",
    catalog: "/catalog",
    account: "/account",
    modules: "/settings",
    integrations: "/settings/integrations",
    "new-endpoint": "/settings/new-endpoint",
    endpoint: "/settings/endpoints/translator",
    identity: "/settings/identity",
    people: "/settings/people",
    person: "/settings/people/finance@acme.example",
    audit: "/settings/audit",
    tenants: "/settings/tenants",
    tenant: "/settings/tenants/labs",
  };
  for (const [name, path] of Object.entries(pages)) await visit(name, `/console${path}`);

  await page.goto("/console/settings/people");
  await page.getByLabel("Email").fill("finance@acme.example");
  await page.getByRole("button", { name: "Invite" }).click();
  await expect(page.getByLabel("Email")).toHaveAccessibleDescription(/is taken/);
  await inspect("form-error");
});

test("a member's pages hold the longest names at any width", async ({ page, postern }) => {
  const [agent, email] = ["w".repeat(63), `${"w".repeat(60)}@${"w".repeat(60)}.example`];
  await postern.admin.api("POST", "/users", { email });
  const { url } = await postern.admin.api("POST", `/users/${email}/invitation`, {});
  const member = new Client(postern.origin, await signUp(page, { link: `/console/join${new URL(url).search}` }));
  await postern.admin.api("POST", "/agents", { name: agent, type: "echo", owner: email, exposed: true });
  const task = await member.task(agent, "w".repeat(500));

  for (const path of ["", "/agents", `/agents/${agent}`, `/agents/${agent}/a2a`, "/tasks", `/tasks/${task.id}`, "/catalog", "/settings/audit"]) {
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
