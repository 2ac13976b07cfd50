// A tenant with a little of everything, so that no page is looked at empty.

import { setTimeout as pause } from "node:timers/promises";
import { PARTNER } from "./support.js";

export const SETTINGS = 'public_url = "https://agents.acme.example"\nadmin_email = "admin@acme.example"';

const SCOUT_TEMPLATE = `
name: Market Scout
description: Tracks competitors' launches, prices and hiring, and writes the weekly brief.
version: 2.3.0
skills:
  - name: Competitor news
    description: Summarises what named competitors announced in a period, with sources.
    tags: [research, news]
    examples: [Summarise competitor news this week]
  - name: Price watch
    description: Compares public price lists, and reports what changed.
    tags: [pricing]
    examples: [Did Globex change its enterprise tier?]
  - name: Hiring signals
    description: Reads job postings for hints of what a company will build next.
    tags: [research, hiring]
`;

/** Returns the ids of a failed and an open task. */
export async function populate({ admin, partner }) {
  const provider = { organization: "Acme", url: "https://acme.example" };
  await admin.api("PATCH", "/settings", { outbound_enabled: true, signed_identity_enabled: true, provider });
  await admin.api("POST", "/tenants", { name: "labs", public_url: "https://labs.acme.example", admin_email: "labs@acme.example" });
  const people = { "research@acme.example": "member", "finance@acme.example": "member", "orchestrator@globex.example": "guest", "intern@initech.example": "guest" };
  for (const [email, role] of Object.entries(people)) await admin.api("POST", "/users", { email, role });

  const allowed = ["tenant", "*@globex.example", "aauth:buyer@agents.globex.example"];
  const remote = (path) => ({ url: PARTNER + path, auth: { type: "bearer", token: "sample" } });
  for (const agent of [
    { name: "market-scout", template: SCOUT_TEMPLATE, owner: "research@acme.example", exposed: true, allow_list: allowed },
    { name: "invoice-reader", description: "Extracts totals and line items from invoices.", type: "a2a", remote: remote("/invoices"), owner: "finance@acme.example", exposed: true, allow_list: allowed },
    { name: "support-triage", description: "Sorts tickets by urgency, and drafts a first reply.", type: "a2a", remote: remote("/triage"), exposed: true },
    { name: "release-notes", description: "Turns merged changes into notes for customers." },
  ]) await admin.api("POST", "/agents", agent);
  await admin.api("PUT", "/endpoints/research-partner", { url: `${PARTNER}/research`, auth: { type: "aauth" } });
  await admin.api("PUT", "/endpoints/translator", { ...remote("/translate"), agents: ["market-scout"] });

  const [scout, orchestrator, finance, intern] = await Promise.all([
    { agent: "market-scout", label: "production" },
    { user: "orchestrator@globex.example" },
    { user: "finance@acme.example", label: "laptop" },
    { user: "intern@initech.example" },
  ].map((holder) => admin.holderOfNewKey(holder)));

  partner.answer = (path) => pause(path.length * 40, path === "/translate" ? undefined : ["completed", "Done."]);
  await intern.send("market-scout", "Hello?");
  for (const words of ["Invoice 2291", "Invoice 2292"]) await orchestrator.task("invoice-reader", words);
  await finance.task("support-triage", "The export has been stuck since Monday.");
  await scout.tool("call_a2a_agent", { endpoint: "research-partner", message: "Summarise the latest findings on battery costs" });
  const failed = await scout.tool("call_a2a_agent", { endpoint: "translator", message: "Translate the weekly brief into German." });

  await orchestrator.task("market-scout", "Summarise competitor news this week", false);
  await (await scout.nextMessage())("completed", "Three things moved this week.\n\n1. Globex cut its enterprise tier by 12%.\n2. Initech opened a beta of its workflow builder.\n3. Umbrella is hiring for a payments team.");
  const open = await finance.task("market-scout", "Compare our prices with the competition's.", false);
  await (await scout.nextMessage())("input-required", "Which region: Europe, or North America?");
  return { failed: failed.task_id, open: open.id };
}
