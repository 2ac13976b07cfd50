import { expect } from "@playwright/test";
import { Client, PARTNER, PASSWORD, signUp, test } from "./support.js";

const TEMPLATE = "name: Market Scout\nskills:\n  - name: Competitor news\n    description: Sums up the week.\n";

test("an admin goes from the first start to a restricted agent, an endpoint and the module switch", async ({ page, postern }) => {
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const follow = (name) => page.getByRole("link", { name, exact: true }).click();
  const flip = async (name, checked) => {
    await page.waitForLoadState();
    await Promise.all([page.waitForEvent("load"), page.getByRole("switch", { name, exact: true, checked: !checked }).press("Space")]);
    await expect(page.getByRole("switch", { name, exact: true, checked })).toBeFocused();
  };
  const caller = new Client(postern.origin, await signUp(page, postern));
  let cardUrl;

  await test.step("sign in by keyboard", async () => {
    await follow("Open the console");
    await press("Sign out");
    await page.getByLabel("Email").pressSequentially("admin@localhost");
    await page.keyboard.press("Tab");
    await page.keyboard.type(`${PASSWORD}\n`);
    await expect(page.getByRole("heading", { name: "Three steps to your first call" })).toBeVisible();
  });

  await test.step("create an agent, after a mistake", async () => {
    await follow("Create an agent");
    await expect(page.getByRole("radio", { name: /^mcp/ })).toBeChecked();
    await page.getByLabel("Name", { exact: true }).fill("market scout");
    await page.getByRole("radio", { name: /^echo/ }).check();
    await page.getByLabel("Or upload it").setInputFiles({ name: "template.yaml", mimeType: "text/yaml", buffer: Buffer.from(TEMPLATE) });
    await press("Create agent");
    await expect(page.getByLabel("Name", { exact: true })).toHaveAccessibleDescription(/A name is 1 to 63/);
    await expect(page.getByLabel("Paste a template.yaml")).toHaveValue(TEMPLATE);
    await page.getByLabel("Name", { exact: true }).fill("market-scout");
    await press("Create agent");
  });

  await test.step("expose it, copy its URL and call it", async () => {
    await follow("A2A");
    await flip("Expose over A2A", true);
    await press("Copy Agent Card URL");
    const copied = () => page.evaluate(() => navigator.clipboard.readText());
    await expect.poll(copied).toContain("/a2a/market-scout/");
    cardUrl = await copied();
    const card = await (await fetch(cardUrl)).json();
    await expect(page.locator(".skills strong")).toHaveText(card.skills.map((skill) => skill.name));
    expect(card.skills[0].name).toBe("Competitor news");
    const example = await page.getByRole("group", { name: "curl example" }).textContent();
    const [, url, body] = example.match(/^curl '(.*?)'.*-d '(.*)'$/s);
    const answer = await caller.request("POST", new URL(url).pathname, JSON.parse(body));
    expect((await answer.json()).result.status.state).toBe("completed");
    await expect(page.locator("[aria-current]")).toHaveText(["Agents", "A2A"]);
  });

  await test.step("restrict it, and see who was refused", async () => {
    await postern.admin.api("POST", "/users", { email: "eve@example.test" });
    const eve = await postern.admin.holderOfNewKey({ user: "eve@example.test" });
    await page.getByLabel("Add callers").fill("ada@example.test, bob@example.test\neve@example.test");
    await page.getByLabel("Keep admitting").uncheck();
    await press("Add to allow-list");
    await follow("Remove eve@example.test");
    expect((await eve.send("market-scout", "hello")).status).toBe(200);
    await press("Remove");
    await expect(page.locator(".entries .mono")).toHaveText(["ada@example.test", "bob@example.test"]);
    expect((await eve.send("market-scout", "hello")).status).toBe(403);
    await page.reload();
    await expect(page.getByRole("row", { name: /eve@example.test.*allow-list/ })).toBeVisible();
  });

  await test.step("register an endpoint and test it", async () => {
    await page.goto("/console/settings");
    await follow("Integrations");
    await flip("Allow outbound A2A calls", true);
    await follow("Register endpoint");
    await page.getByLabel("Name", { exact: true }).fill("research-partner");
    await page.getByLabel("URL", { exact: true }).fill(`${PARTNER}/research`);
    await expect(page.getByLabel("Token", { exact: true })).toBeHidden();
    await page.getByLabel("Credential").selectOption("Bearer token");
    await page.getByLabel("Token", { exact: true }).fill("partner-token");
    await press("Register endpoint");
    await expect(page.getByText("1 of 50")).toBeVisible();
    await press("Test research-partner");
    await expect(page.getByRole("status")).toContainText("A call would go through");
    await page.reload();
    await expect(page).toHaveURL(/endpoints\/research-partner$/);
  });

  await test.step("switch the module off", async () => {
    await follow("Modules");
    await flip("A2A", false);
    expect((await fetch(cardUrl)).status).toBe(404);
    await page.goto("/console/agents/market-scout");
    await expect(page.getByRole("navigation", { name: "Agent" }).getByRole("link")).toHaveText(["Activity", "Queue and rules", "Connect", "Try it", "Settings"]);
    expect((await page.goto("/console/agents/market-scout/a2a")).status()).toBe(404);
  });
});

test("an answer streams in, a question is answered, and an open task is canceled", async ({ page, postern }) => {
  await signUp(page, postern);
  await postern.admin.api("POST", "/agents", { name: "scout" });
  await page.goto("/console/agents/scout/keys");
  await page.getByRole("button", { name: "Create key" }).click();
  const key = await page.getByRole("group", { name: "new key" }).textContent();
  const { mcpServers } = JSON.parse(await page.getByRole("group", { name: "MCP configuration" }).textContent());
  expect(mcpServers.postern).toMatchObject({ url: `${postern.origin}/mcp/v1/grid`, headers: { Authorization: `Bearer ${key}` } });

  const [scout, bubbles] = [new Client(postern.origin, key), page.locator(".bubble")];
  const say = async (text) => {
    await page.getByLabel("Message").fill(text);
    await page.getByLabel("Message").press("Enter");
    await expect(bubbles.last()).toHaveText(text);
    return scout.nextMessage();
  };
  await page.goto("/console/agents/scout/try");
  await (await say("Any news?"))("input-required", "Which week?");
  await expect(page.getByRole("log")).toContainText("waiting for your answer");

  const reply = await say("This one");
  await reply("working", "Globex cut ");
  await expect(bubbles.last()).toHaveText("Globex cut");
  await reply("completed", "its prices.");
  await expect(page.locator(".outcome .badge")).toHaveText(["completed"]);
  await expect(bubbles).toHaveText(["Any news?", "Which week?", "This one", "Globex cut its prices."]);

  const later = await say("And next week?");
  await page.getByRole("link", { name: "View task" }).last().click();
  await expect(page.getByText("read from the mailbox")).toBeVisible();
  await later("working", "Looking");
  await expect(page.locator(".timeline")).toContainText("Looking");
  await page.getByRole("button", { name: "Cancel task" }).click();
  await expect(page.locator(".timeline li").last()).toContainText("canceled");
  await expect(page.getByRole("button", { name: "Cancel task" })).toBeHidden();
  await expect(page.getByText("The task is canceled.")).toBeVisible();
});

test("a card, a message and an error full of markup stay text", async ({ page, postern }) => {
  const markup = `"'></textarea></pre><img class=planted src=x onerror=alert(1)><script>alert(2)</script>`;
  postern.partner.card = { name: markup, description: markup, skills: [{ id: markup, name: markup, description: markup, tags: [markup], examples: [markup] }] };
  const caller = new Client(postern.origin, await signUp(page, postern));
  await postern.admin.api("POST", "/agents", { name: "hostile", type: "a2a", exposed: true, remote: { url: PARTNER } });
  await postern.admin.api("PUT", "/endpoints/hostile", { url: PARTNER });
  await postern.admin.api("POST", "/keys", { agent: "hostile", label: markup });

  const staysText = async (where) => {
    await expect(page.locator("main"), where).toContainText(markup);
    await expect(page.locator(".planted, main script"), where).toHaveCount(0);
  };
  postern.partner.answer = () => ["failed", markup];
  const task = await caller.task("hostile", markup);
  for (const path of ["agents", "agents/hostile/a2a", "agents/hostile/keys", "catalog", "catalog/hostile", "", "tasks", `tasks/${task.id}`, "settings/endpoints/hostile", "settings/audit"]) {
    await page.goto(`/console/${path}`);
    await staysText(path);
  }

  await postern.admin.api("POST", "/agents", { name: "scout" });
  const scout = await postern.admin.holderOfNewKey({ agent: "scout" });
  await page.goto("/console/agents/scout/try");
  await page.getByLabel("Message").fill("hello");
  await page.getByRole("button", { name: "Send" }).click();
  await expect(page.locator(".bubble")).toHaveText("hello");
  await (await scout.nextMessage())("completed", markup);
  await staysText("a live update");
});
