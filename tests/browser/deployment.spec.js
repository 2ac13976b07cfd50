import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect } from "@playwright/test";
import { test } from "./deployment.js";
import { inspect } from "./inspect.js";
import { follow, press, say, signUp } from "./support.js";

test.use({ ignoreHTTPSErrors: true });

test("behind TLS on two replicas, an SDK's agent is registered, found by meaning, called and canceled", async ({ page, postern }) => {
  test.slow();
  const [key, bubbles] = [await signUp(page, postern), page.locator(".bubble")];
  expect(await page.context().cookies()).toMatchObject([{ name: expect.stringMatching(/^__Host-/), secure: true }]);

  await test.step("register it, test it and expose it", async () => {
    await page.goto("/console/new-agent");
    await page.getByLabel("Name", { exact: true }).fill("billing");
    await page.getByRole("radio", { name: /^a2a/ }).check();
    await page.getByLabel("URL", { exact: true }).fill(postern.agentUrl);
    await page.getByLabel("Description").fill("Extracts totals and line items from invoices.");
    await press(page, "Create agent");
    await press(page, "Test");
    await expect(page.getByRole("status")).toContainText("It speaks A2A 1.0, and streams");
    await follow(page, "A2A");
    await page.getByRole("switch", { name: "Expose over A2A" }).click();
    await expect(page.getByRole("status")).toContainText("The agent is exposed");
  });

  await test.step("find it without any of its words", async () => {
    await expect(async () => {
      await page.goto("/console/catalog?query=read+my+supplier+bills");
      await expect(page.getByText("1 agent, ranked by keyword and meaning")).toBeVisible({ timeout: 1000 });
    }).toPass();
    await follow(page, "How to call @billing");
    await inspect(page, "catalog-agent");
  });

  await test.step("run its page's examples as they are", async () => {
    const env = { PATH: process.env.PATH, POSTERN_KEY: key, SSL_CERT_FILE: postern.certificate, CURL_CA_BUNDLE: postern.certificate };
    for (const [program, name] of [["sh", "curl example"], [process.env.TEST_PYTHON, "Python example"]]) {
      const { stdout } = await promisify(execFile)(program, ["-c", await page.getByRole("group", { name }).textContent()], { env });
      expect(stdout).toContain("echo: Hello");
    }
  });

  await test.step("stream from it, and answer its question", async () => {
    await follow(page, "Try it");
    await say(page, "stream 5");
    await expect(bubbles.last()).toHaveText("1 2 3 4 5");
    await say(page, "ask");
    await expect(page.getByRole("log")).toContainText("waiting for your answer");
    await say(page, "blue");
    await expect(bubbles).toHaveText(["stream 5", "1 2 3 4 5", "ask", "which one?", "blue", "echo: blue"]);
  });

  await test.step("cancel a task", async () => {
    await say(page, "wait");
    await expect(page.locator(".outcome .badge").last()).toHaveText("working");
    await page.getByRole("link", { name: "View task" }).last().click();
    await press(page, "Cancel task");
    await expect(page.locator(".facts .badge")).toHaveText("canceled");
  });

  await test.step("count both replicas' tasks, and go on with one", async () => {
    await expect(async () => {
      await page.goto("/console");
      await expect(page.locator(".figures a").first()).toHaveText("5", { timeout: 1000 });
    }).toPass();
    for (const { address } of postern.replicas) expect(await postern.accessLog()).toContain(address);
    await postern.replicas[0].stop();
    await follow(page, "5");
    await expect(page.locator("tbody tr")).toHaveCount(5);
    await inspect(page, "tasks");
  });
});
