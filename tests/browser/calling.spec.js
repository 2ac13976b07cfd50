// From the catalog to an answer, and what a task's page makes of it.

import { text } from "node:stream/consumers";
import { expect } from "@playwright/test";
import { inspect } from "./inspect.js";
import { Client, PARTNER, follow, invite, press, say, signUp, test } from "./support.js";

test("a caller finds an agent, calls it as its page says, and holds a conversation across tabs", async ({ page, postern }) => {
  const ada = new Client(postern.origin, await invite(page, postern, "ada@example.test"));
  await postern.admin.api("POST", "/agents", { name: "scout", exposed: true });
  const [scout, bubbles] = [await postern.admin.holderOfNewKey({ agent: "scout" }), page.locator(".bubble")];
  await page.goto("/console/catalog");
  await follow(page, "How to call @scout");
  const asked = ada.tool("send_message", JSON.parse(await page.getByRole("group", { name: "tool arguments" }).textContent()));
  await (await scout.nextMessage())("completed", "Hello to you");
  expect(JSON.stringify(await asked)).toContain("Hello to you");

  await follow(page, "Try it");
  await say(page, "Any news?");
  const first = await scout.nextMessage();
  await say(page, "And prices?");
  const second = await scout.nextMessage();
  await first("working", "Which week?");
  await first("input-required", "");
  await expect(page.getByRole("log")).toContainText("waiting for your answer");

  await follow(page, "About");
  await follow(page, "Try it");
  await expect(bubbles).toHaveText(["Any news?", "Which week?", "And prices?"]);
  await inspect(page, "catalog-try");
  await say(page, "This one");
  await (await scout.nextMessage())("completed", "Nothing new.");
  await second("completed", "Unchanged.");
  await expect(bubbles).toHaveText(["Any news?", "Which week?", "This one", "Nothing new.", "And prices?", "Unchanged."]);
});

test("Try it says why a remote that is down does not answer", async ({ page, postern }) => {
  await signUp(page, postern);
  await postern.admin.api("POST", "/agents", { name: "billing", type: "a2a", remote: { url: PARTNER } });
  await page.goto("/console/agents/billing/a2a");
  await expect(page.locator("#advertised-description")).toHaveText("Answers questions.");
  await inspect(page, "remotes-description");

  postern.partner.server.close();
  await follow(page, "Try it");
  await say(page, "Hello?");
  await expect(page.locator(".outcome")).toContainText(/submitted.*connect/s);
  await expect(page.getByText("Live", { exact: true })).toBeHidden();
  await inspect(page, "try-while-down");
});

test("Connect fills a key in only once there is one, for each client", async ({ page, postern }) => {
  await signUp(page, postern);
  await postern.admin.api("POST", "/agents", { name: "scout" });
  await page.goto("/console/agents/scout/keys");
  await expect(page.getByText("Put a call key in the place of")).toBeVisible();
  await press(page, "Create key");
  const key = await page.getByRole("group", { name: "new key" }).textContent();
  for (const client of await page.locator(".example").all()) {
    await client.locator("summary").click();
    await expect(client.locator("pre")).toContainText(`Bearer ${key}`);
  }
  await expect(page.locator("main")).not.toContainText("YOUR_KEY");
  await inspect(page, "connect-with-key");
});

test("a task's page names its artifacts, follows a long stream, and has Cancel on a phone's first screen", async ({ page, postern }) => {
  const caller = new Client(postern.origin, await signUp(page, postern));
  await postern.admin.api("POST", "/agents", { name: "reports", type: "a2a", exposed: true, remote: { url: PARTNER } });
  const file = { kind: "file", file: { name: "q1.csv", mimeType: "text/csv", bytes: btoa("a,b\n1,2") } };
  postern.partner.answer = () => ["completed", "Done.", [
    { artifactId: "a", name: "Sales report", parts: [file] },
    { artifactId: "b", name: "Totals", parts: [{ kind: "data", data: { total: 3, currency: "EUR" } }] },
  ]];
  await page.goto(`/console/tasks/${(await caller.task("reports", "report")).id}`);
  await expect(page.locator(".timeline")).toContainText(/Sales report.*text\/csv, 7 bytes.*Totals/s);
  const [download] = await Promise.all([page.waitForEvent("download"), follow(page, "Download q1.csv")]);
  expect(await text(await download.createReadStream())).toBe("a,b\n1,2");
  await inspect(page, "artifacts");

  await postern.admin.api("POST", "/agents", { name: "scout", exposed: true });
  const scout = await postern.admin.holderOfNewKey({ agent: "scout" });
  const task = await caller.task("scout", "go", false);
  const reply = await scout.nextMessage();
  await reply("working", "many words ".repeat(12_000));
  await page.setViewportSize({ width: 375, height: 667 });
  await page.goto(`/console/tasks/${task.id}`);
  await expect(page.getByRole("button", { name: "Cancel task" })).toBeInViewport();
  await reply("working", "the newest words");
  await expect(page.locator(".timeline .words").last()).toContainText("the newest words");
});
