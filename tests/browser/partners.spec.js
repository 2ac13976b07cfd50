// From a partner's catalog to an endpoint.

import { expect } from "@playwright/test";
import { inspect } from "./inspect.js";
import { PARTNER, follow, press, signUp, test } from "./support.js";

const entry = (id, displayName, description, host = PARTNER) => ({
  identifier: `urn:air:agents.partner.example:agent:${id}`,
  type: "application/a2a-agent-card+json",
  url: `${host}/a2a/${id}/.well-known/agent-card.json`,
  capabilities: ["market-research", "w".repeat(200)],
  displayName,
  description,
});

test("one press makes a partner's agent an endpoint, and its words stay text", async ({ page, postern }) => {
  const markup = `<img src=x onerror=alert(1)> "><script>alert(2)</script>`;
  // The partner answers every GET with its card, which may as well be its catalog too.
  postern.partner.card.entries = [
    entry("scout", "Market Scout", "Follows competitors' prices and news."),
    entry("translator", markup, markup),
    entry("w".repeat(200), "w".repeat(200), "w".repeat(900), "https://elsewhere.example"),
  ];
  await signUp(page, postern);
  await page.goto("/console/settings/integrations");
  await follow(page, "Browse a partner");
  const browse = async (url) => {
    await page.getByLabel("Partner's URL").fill(url);
    await press(page, "Browse");
  };
  await browse("agents.partner.example");
  await expect(page.getByLabel("Partner's URL")).toHaveAccessibleDescription(/whole URL/);

  await browse(PARTNER);
  await expect(page.getByRole("heading", { name: markup })).toBeVisible();
  await expect(page.getByText("At another host")).toHaveCount(1);
  await inspect(page, "browse-partner");
  await press(page, "Add as scout");
  await expect(page.getByRole("status")).toHaveText("The endpoint scout is registered.");
  expect(await postern.admin.api("GET", "/endpoints/scout")).toMatchObject({ description: "Answers questions.", agents: null });

  await follow(page, "Browse a partner");
  await browse(PARTNER);
  await expect(page.getByRole("link", { name: "Registered as scout" })).toBeVisible();
  await press(page, "Edit first: translator");
  await expect(page.getByLabel("URL", { exact: true })).toHaveValue(`${PARTNER}/a2a/translator/.well-known/agent-card.json`);
  expect((await postern.admin.api("GET", "/endpoints")).items).toHaveLength(1);
});

test("an agent is listed from its settings", async ({ page, postern }) => {
  await signUp(page, postern);
  await postern.admin.api("POST", "/agents", { name: "scout", exposed: true });
  await page.goto("/console/agents/scout/settings");
  await page.getByLabel("List it in the public catalog").check();
  await press(page, "Save changes");
  await expect(page.getByRole("status")).toHaveText("The settings are saved.");
  const catalog = await (await page.request.get("/.well-known/ai-catalog.json")).json();
  expect(catalog.entries).toMatchObject([{ displayName: "scout" }]);
});
