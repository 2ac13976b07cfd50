// A Mastra agent in Mastra's server, which has A2A built in. Arguments: PORT.

import { Mastra } from "@mastra/core";
import { Agent } from "@mastra/core/agent";
import { InMemoryStore } from "@mastra/core/storage";
import { createTool } from "@mastra/core/tools";
import { MastraServer } from "@mastra/express";
import { Memory } from "@mastra/memory";
import { InMemoryTaskStore } from "@mastra/server/a2a/store";
import express from "express";
import { z } from "zod";

const lookup = createTool({
  id: "lookup",
  description: "Look up the weather in a city.",
  inputSchema: z.object({ city: z.string() }),
  execute: async ({ city }) => `${city}: sunny`,
});

const askHuman = createTool({
  id: "ask_human",
  description: "Ask the user.",
  inputSchema: z.object({ question: z.string() }),
  suspendSchema: z.object({ message: z.string() }),
  resumeSchema: z.string(),
  execute: async ({ question }, { agent }) => agent.resumeData ?? agent.suspend({ message: question }),
});

const weather = new Agent({
  id: "weather",
  name: "weather",
  instructions: "Tell the weather.",
  model: { id: "local/scripted", url: process.env.OPENAI_BASE_URL },
  tools: { lookup, ask_human: askHuman },
  memory: new Memory(),
});

const app = express().use(express.json());
const mastra = new Mastra({ agents: { weather }, storage: new InMemoryStore() });
await new MastraServer({ app, mastra, taskStore: new InMemoryTaskStore() }).init();
app.listen(Number(process.argv[2]), "127.0.0.1");
