// Pages say only what happened, and their figures open the tasks that they count.

import { expect } from "@playwright/test";
import { inspect } from "./inspect.js";
import { Client, PARTNER, PASSWORD, follow, invite, press, signUp, test } from "./support.js";

const front = (postern, name, auth) => postern.admin.api("POST", "/agents", { name, type: "a2a", exposed: true, remote: { url: `${PARTNER}/${name}`, auth } });

test("a cancellation is requested until the task ends, and the page is live only while the server answers", async ({ page, postern }) => {
  const caller = new Client(postern.origin, await signUp(page, postern));
  await front(postern, "stubborn");
  postern.partner.answer = () => ["working", "On it."];
  const task = await caller.task("stubborn", "work", false);
  await page.goto(`/console/tasks/${task.id}`);
  await expect(page.locator(".timeline")).toContainText("On it.");

  await postern.stop();
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await expect(page.getByText("Live", { exact: true })).toBeHidden();
  await inspect(page, "reconnecting");
  await postern.resume();
  await expect(page.getByText("Live", { exact: true })).toBeVisible();

  await press(page, "Cancel task");
  await expect(page.locator(".alerts")).toContainText("Cancellation requested.");
  await expect(page.getByText("The task is canceled")).toBeHidden();
  await inspect(page, "cancellation-requested");
  postern.partner.tasks[0].status = { state: "completed" };
  await expect(page.locator(".facts .badge")).toHaveText("completed");
  await expect(page.locator(".alerts")).toBeHidden();
  await expect(page.locator(".timeline")).toContainText(/cancel/i);
});

test("a remote with a wrong token fails until a call succeeds", async ({ page, postern }) => {
  await signUp(page, postern);
  await front(postern, "billing", { type: "bearer", token: "wrong" });
  await page.goto("/console/agents/billing");
  await press(page, "Test");
  await expect(page.locator(".facts .badge")).toHaveText("Failing");
  await inspect(page, "failing");

  await page.goto("/console/agents/billing/settings");
  await page.getByLabel("Credential", { exact: true }).selectOption("Bearer token");
  await page.getByLabel("Token", { exact: true }).fill("right");
  await press(page, "Save changes");
  await follow(page, "Activity");
  await expect(page.locator(".facts .badge")).toHaveText("Failing");
  await press(page, "Test");
  await expect(page.locator(".facts .badge")).toHaveText("Reachable");
});

test("a member's figures open their tasks, with those that their agent sent out", async ({ page, postern }) => {
  const caller = new Client(postern.origin, await invite(page, postern, "ada@example.test"));
  await postern.admin.api("PATCH", "/settings", { outbound_enabled: true });
  await postern.admin.api("PUT", "/endpoints/crm", { url: PARTNER });
  await postern.admin.api("POST", "/agents", { name: "buyer", owner: "ada@example.test", exposed: true });
  const buyer = await postern.admin.holderOfNewKey({ agent: "buyer" });
  postern.partner.answer = () => ["failed", "The CRM is closed."];
  await buyer.tool("call_a2a_agent", { endpoint: "crm", message: "price?" });
  for (const words of ["one", "two", "three"]) {
    await caller.task("buyer", words, false);
    await (await buyer.nextMessage())("rejected", `I do not do ${words}.`);
  }

  await page.goto("/console?period=hour");
  await expect(page.locator(".ranking li")).toHaveText([/3 of 3 failed.*just now: I do not do three/s, /1 from your agents failed.*The CRM is closed/s]);
  await inspect(page, "member-overview");
  for (const [link, causes] of [["@buyer", 3], ["crm", 1], ["3 failed", 3]]) {
    await page.goto("/console?period=hour");
    await follow(page, link);
    await expect(page.locator("tbody .cause")).toHaveCount(causes);
    await expect(page.locator("tbody tr")).toHaveCount(causes);
  }
  await inspect(page, "figures-tasks");
});

test("an invitation outlasts a short password and a reload", async ({ page, postern }) => {
  await page.goto(postern.link);
  await page.getByLabel("Password").fill("short");
  await press(page, "Set password");
  await expect(page.getByLabel("Password")).toHaveAccessibleDescription(/15 to 256/);
  await page.waitForLoadState();
  await page.reload();
  await page.getByLabel("Password").fill(PASSWORD);
  await press(page, "Set password");
  await expect(page.getByRole("heading", { name: "Your first key" })).toBeVisible();

  await page.goto(postern.link);
  await expect(page.locator("main")).toContainText("postern user reset-password");
});

test.describe("while the operator has A2A off", () => {
  test.use({ settings: "modules.a2a = false" });

  test("the switch is off and cannot be pressed", async ({ page, postern }) => {
    await signUp(page, postern);
    await page.goto("/console/settings");
    await expect(page.getByRole("switch", { name: "A2A", checked: false })).toBeDisabled();
    await inspect(page, "operator-off");
  });
});
