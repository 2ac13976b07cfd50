// Looks at a page in light, in dark and at a phone's width, and leaves a screenshot of each in target/browser.

import AxeBuilder from "@axe-core/playwright";
import { expect, test } from "@playwright/test";

const LOOKS = {
  phone: { colorScheme: "light", width: 375 },
  dark: { colorScheme: "dark", width: 1360 },
  light: { colorScheme: "light", width: 1360 },
};

/** The page fits its screen, and axe-core finds nothing serious. */
export async function inspect(page, name) {
  await page.waitForLoadState();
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
}
