import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect } from "@playwright/test";
import { test } from "./deployment.js";
import { inspect } from "./inspect.js";
import { CLIENT, startProvider } from "./provider.js";
import { ADMIN_TOKEN, Client, follow, press, signUp } from "./support.js";

test.use({ ignoreHTTPSErrors: true });

/** Runs one of the mcp_client scripts. */
function startClient(postern, name, program, script) {
  const env = { PATH: process.env.PATH, SSL_CERT_FILE: postern.certificate, NODE_EXTRA_CA_CERTS: postern.certificate };
  const child = spawn(program, [join(import.meta.dirname, script), `${postern.origin}/mcp/v1/grid`], { env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  return { name, next, send: (order) => (child.stdin.write(`${order}\n`), next()), stop: () => child.kill() };
}

test("behind TLS on two replicas, both MCP SDKs connect through a real provider until the person is disabled", async ({ page, browser, postern }) => {
  test.slow();
  const provider = await startProvider(`${postern.origin}/console/sso/callback`, { ada: ["sales"] });
  const clients = [startClient(postern, "Python SDK", process.env.TEST_PYTHON, "mcp_client.py"), startClient(postern, "TypeScript SDK", process.execPath, "mcp_client.js")];
  const [origins, tokens] = [postern.replicas.map(({ address }) => `http://${address}`), []];
  const statuses = () => Promise.all(origins.flatMap((origin) => tokens.map(async (token) => (await new Client(origin, token).request("POST", "/mcp/v1/grid", { jsonrpc: "2.0", id: 1, method: "tools/list" })).status)));
  const ada = await (await browser.newContext({ ignoreHTTPSErrors: true })).newPage();

  try {
    await test.step("an admin sets the provider up", async () => {
      await signUp(page, postern);
      await new Client(origins[0], ADMIN_TOKEN).api("POST", "/agents", { name: "echo", type: "echo", exposed: true, allow_list: ["group:sales"] });
      await page.goto("/console/settings/sso");
      await page.getByLabel("Issuer").fill(provider.issuer);
      await page.getByLabel("Client ID").fill(CLIENT.client_id);
      await page.getByLabel("Client secret").fill("wrong");
      await page.getByLabel("Make an account at a first sign-in").check();
      await press(page, "Save");
      await expect(page.getByLabel("Client secret")).toHaveAccessibleDescription(/does not accept/);
      await page.getByLabel("Client secret").fill(CLIENT.client_secret);
      await press(page, "Save");
      await expect(page.getByRole("status")).toContainText("saved");
    });

    for (const client of clients) {
      await test.step(`the ${client.name} connects from the URL alone, and refreshes`, async () => {
        await ada.goto((await client.send("hello")).open);
        if (client === clients[0]) {
          await inspect(ada, "sign-in-with-provider");
          await follow(ada, "Sign in with your organisation");
          await ada.getByLabel("Name").fill("ada");
          await press(ada, "Continue");
        }
        await expect(ada.getByRole("heading")).toHaveText(`Connect ${client.name}?`);
        await inspect(ada, "consent");
        await press(ada, "Allow");
        const [first, second] = [await client.next(), await client.send("refresh")];
        expect([first.reply, second.reply]).toEqual(["echo: hello", "echo: refresh"]);
        expect(second.token).not.toBe(first.token);
        tokens.push(second.token);
      });
    }

    await test.step("she sees both, and both replicas take their tokens", async () => {
      await ada.goto(`${postern.origin}/console/account`);
      await expect(ada.getByRole("link", { name: /^Disconnect/ })).toHaveCount(2);
      await inspect(ada, "account-with-clients");
      expect(await statuses()).toEqual([200, 200, 200, 200]);
    });

    await test.step("disabling her cuts both off", async () => {
      await page.goto("/console/settings/people/ada@acme.example");
      await page.getByLabel("Disabled").check();
      await press(page, "Save changes");
      await inspect(page, "departure");
      await page.getByRole("button", { name: /^Disable/ }).click();
      await expect.poll(statuses).toEqual([401, 401, 401, 401]);
      for (const client of clients) await ada.goto((await client.send("hello")).open);
      await follow(ada, "Sign in with your organisation");
      await expect(ada.getByText("Your account here is disabled")).toBeVisible();
    });

    await test.step("a provider that is down gives a page that says so", async () => {
      provider.stop();
      await expect(async () => {
        await ada.goto(`${postern.origin}/console/sso`);
        await expect(ada.getByText("The identity provider does not answer")).toBeVisible({ timeout: 1000 });
      }).toPass();
      expect((await page.goto("/console/settings/sso")).status()).toBe(200);
    });
  } finally {
    for (const running of [provider, ...clients]) running.stop();
    await ada.context().close();
  }
});
