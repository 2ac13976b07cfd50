// Mastra's A2AAgent. Arguments: URL KEY MODE TEXT [REPLY].

import { A2AAgent } from "@mastra/core/a2a";

const [url, key, mode, words, reply] = process.argv.slice(2);

const headers = { Authorization: `Bearer ${key}` };
const agent = new A2AAgent({ url: `${url}/.well-known/agent-card.json`, headers });

const [start, resume] = mode === "stream" ? ["stream", "resumeStream"] : ["generate", "resumeGenerate"];
const run = { runId: crypto.randomUUID() };
let shown = await (await agent[start](words, run)).text;
if (reply) {
  shown = await (await agent[resume](reply, run)).text;
}
console.log(JSON.stringify(shown));
