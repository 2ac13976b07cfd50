// The scripted agent of serving.py on the official JavaScript SDK, speaking A2A 1.0.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { UserBuilder, agentCardHandler, jsonRpcHandler } from "@a2a-js/sdk/server/express";
import express from "express";

const CHUNK_MILLISECONDS = 20;
const QUESTION = "which one?";

/** Ends a waiting task, by its id. */
const cancelers = new Map();

async function execute({ taskId, contextId, task, userMessage }, bus) {
  const setState = (state, message) => {
    const update = TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state, message } });
    bus.publish(AgentEvent.statusUpdate(update));
  };
  const write = (text, append, lastChunk) => {
    const artifact = { artifactId: "a", parts: [{ text }] };
    const update = TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append, lastChunk });
    bus.publish(AgentEvent.artifactUpdate(update));
  };

  const status = { state: "TASK_STATE_SUBMITTED" };
  bus.publish(AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status })));
  setState("TASK_STATE_WORKING");
  const text = userMessage.parts[0].content.value;
  const [verb, count] = text.split(" ");
  if (verb === "ask") {
    const question = { messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts: [{ text: QUESTION }] };
    return setState("TASK_STATE_INPUT_REQUIRED", question);
  }
  if (verb === "wait") {
    await new Promise((cancel) => cancelers.set(taskId, cancel));
    return setState("TASK_STATE_CANCELED");
  }
  if (verb === "stream") {
    for (let n = 1; n <= Number(count); n++) {
      write(`${n} `, n > 1, n === Number(count));
      await sleep(CHUNK_MILLISECONDS);
    }
  } else {
    write(`echo: ${text}`, false, true);
  }
  setState("TASK_STATE_COMPLETED");
}

const app = express();
const listener = app.listen(0, "127.0.0.1");
await once(listener, "listening");
const url = `http://127.0.0.1:${listener.address().port}`;

const card = AgentCard.fromJSON({
  name: "Scripted",
  description: "Follows a script",
  version: "1",
  supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  capabilities: { streaming: true },
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "echo", name: "Echo", description: "Repeats the text", tags: ["test"] }],
});
const cancelTask = async (taskId) => cancelers.get(taskId)?.();
const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), { execute, cancelTask });
app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
app.use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
console.log(url);
