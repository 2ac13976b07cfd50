import { defineConfig } from "@playwright/test";

export default defineConfig({
  // Only a broken test waits this long; it is generous for the sake of busy machines.
  timeout: 600_000,
  expect: { timeout: 60_000, toPass: { timeout: 60_000 } },
  workers: 1,
  reporter: "list",
  outputDir: "../../target/browser",
  use: {
    actionTimeout: 60_000,
    launchOptions: { executablePath: process.env.TEST_CHROMIUM ?? "/usr/bin/chromium" },
    locale: "en-GB",
    permissions: ["clipboard-read", "clipboard-write"],
    screenshot: "only-on-failure",
    viewport: { width: 1360, height: 850 },
  },
});
