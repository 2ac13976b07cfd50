// Forms lose nothing and undo nothing, and what is looked for is found.

import { expect } from "@playwright/test";
import { inspect } from "./inspect.js";
import { Client, PARTNER, PASSWORD, follow, invite, press, signUp, test } from "./support.js";

test("saving a stale page changes only what was touched", async ({ page, postern }) => {
  await signUp(page, postern);
  const { admin } = postern;
  for (const email of ["ada@example.test", "bob@example.test"]) await admin.api("POST", "/users", { email });
  await admin.api("POST", "/agents", { name: "scout", description: "Two\r\nlines", template: "skills: [News]" });

  await page.goto("/console/settings/people/ada@example.test");
  await admin.api("PATCH", "/users/ada@example.test", { disabled: true });
  await page.getByLabel("Role").selectOption("guest");
  await press(page, "Save changes");
  await expect(page.getByLabel("Disabled")).toBeChecked();
  await expect(page.getByLabel("Role")).toHaveValue("guest");

  await page.goto("/console/agents/scout/settings");
  const theirs = { owner: "bob@example.test", description: "Theirs" };
  await admin.api("PATCH", "/agents/scout", theirs);
  await page.getByLabel("Its template.yaml").fill(`${await page.getByLabel("Its template.yaml").inputValue()}  - name: Prices\n`);
  await press(page, "Save changes");
  await expect(page.getByRole("status")).toHaveText("The settings are saved.");
  expect(await admin.api("GET", "/agents/scout")).toMatchObject({ ...theirs, skills: [{ name: "News" }, { name: "Prices" }] });

  const compose = "version: '3'\nservices: {db: {image: postgres}}\ncredentials: {token: hunter2}\n";
  await page.getByLabel("Or upload it").setInputFiles({ name: "docker-compose.yaml", mimeType: "text/yaml", buffer: Buffer.from(compose) });
  await press(page, "Save changes");
  await expect(page.getByLabel("Its template.yaml")).toHaveAccessibleDescription(/Nothing was saved.*uploaded file.*services.*right file/);
  await expect(page.getByLabel("Its template.yaml")).toHaveValue(/Prices/);
  expect(await page.content()).not.toContain("hunter2");
  await inspect(page, "wrong-template");
});

test("a form that meets an ended sign-in says so, and is there again afterwards", async ({ page, postern }) => {
  await signUp(page, postern);
  await page.goto("/console/new-agent");
  await page.getByLabel("Name", { exact: true }).fill("billing");
  await page.getByRole("radio", { name: /^a2a/ }).check();
  await page.getByLabel("URL", { exact: true }).fill(PARTNER);
  await page.getByLabel("Credential", { exact: true }).selectOption("Bearer token");
  await page.getByLabel("Token", { exact: true }).fill("hunter2");
  await page.getByLabel("Description").fill("A long\ndescription");
  await page.context().clearCookies();
  await press(page, "Create agent");

  await expect(page.getByRole("alert")).toContainText("the form was not sent");
  await inspect(page, "sign-in-ended");
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain("hunter2");
  for (const password of ["a wrong guess", PASSWORD]) {
    await page.getByLabel("Email").fill("admin@localhost");
    await page.getByLabel("Password").fill(password);
    await Promise.all([page.waitForEvent("load"), press(page, "Sign in")]);
  }
  await expect(page.getByRole("status")).toContainText("has not been sent yet");
  await expect(page.getByLabel("Description")).toHaveValue("A long\ndescription");
  await page.getByLabel("Token", { exact: true }).fill("hunter2");
  await press(page, "Create agent");
  await expect(page.getByRole("status")).toHaveText("@billing is created.");
});

test("a guest is invited, refused, allowed with one press, and found in the audit log", async ({ page, postern }) => {
  await signUp(page, postern);
  await postern.admin.api("POST", "/agents", { name: "echo", type: "echo", exposed: true });
  await page.goto("/console/settings/people");
  await page.getByLabel("Email").fill("pat@partner.test");
  await page.getByLabel("Role").selectOption("guest");
  await press(page, "Invite");
  await expect(page.getByText("can call no agent yet")).toBeVisible();
  await expect(page.getByRole("row", { name: /pat@.*Invited/ })).toBeVisible();
  await expect(page.getByLabel("Role")).toHaveValue("member");
  await inspect(page, "invited");

  const pat = await postern.admin.holderOfNewKey({ user: "pat@partner.test" });
  expect((await pat.send("echo", "hello")).status).toBe(403);
  await new Client(postern.origin, "nonsense").send("echo", "hello");
  await page.goto("/console/refusals");
  await page.getByLabel("Caller").fill("pat");
  await press(page, "Filter");
  await expect(page.locator("tbody tr")).toHaveCount(1);
  await press(page, "Allow pat@partner.test to call @echo");
  await expect(page.getByRole("status")).toHaveText("The allow-list is saved.");
  expect((await pat.send("echo", "hello")).status).toBe(200);

  await page.goto("/console/settings/audit");
  await page.getByLabel("Action", { exact: true }).fill("update");
  await page.getByLabel("Target").fill("@ech");
  await press(page, "Filter");
  await expect(page.locator("tbody tr")).toHaveText([/allow_list: empty → tenant, pat@partner.test.*\d\d:\d\d:\d\d/s]);
});

test.describe("far from UTC", () => {
  test.use({ timezoneId: "Asia/Tokyo" });

  test("tasks are filtered by the person's own clock, and by the id in their row", async ({ page, postern }) => {
    const caller = new Client(postern.origin, await signUp(page, postern));
    await postern.admin.api("POST", "/agents", { name: "echo", type: "echo", exposed: true });
    for (const words of ["one", "two"]) await caller.task("echo", words);
    const inTokyo = (hours) => new Date(Date.now() + (9 + hours) * 3_600_000).toISOString().slice(0, 16);

    await page.goto("/console/tasks");
    await page.getByLabel("Started from").fill(inTokyo(-1));
    await page.getByLabel("Started before").fill(inTokyo(1));
    await Promise.all([page.waitForEvent("load"), press(page, "Filter")]);
    await expect(page.locator("tbody tr")).toHaveCount(2);
    await page.getByLabel("Task or context ID").fill(await page.locator(".row-link").first().textContent());
    await press(page, "Filter");
    await expect(page.locator("tbody tr")).toHaveCount(1);
    await follow(page, "Clear");
    await expect(page.locator("tbody tr")).toHaveCount(2);
  });
});

test("a guest is told where to call, and a member who is made one can sign out", async ({ page, postern }) => {
  await postern.admin.api("POST", "/agents", { name: "echo", type: "echo", exposed: true, allow_list: ["*@partner.test"] });
  await invite(page, postern, "pat@partner.test", "guest");
  await expect(page.getByRole("listitem")).toContainText(`${postern.origin}/a2a/echo`);
  await inspect(page, "guest-welcome");

  await invite(page, postern, "ada@example.test");
  await postern.admin.api("PATCH", "/users/ada@example.test", { role: "guest" });
  await page.goto("/console");
  await inspect(page, "made-a-guest");
  await press(page, "Sign out");
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
});
