// `client.mjs BINDING CARD_URL KEY`: the tour of client.py with the official JavaScript SDK.

import { SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";

const [binding, cardUrl, key] = process.argv.slice(2);

const fetchImpl = (url, init) => fetch(url, { ...init, headers: { ...init.headers, Authorization: `Bearer ${key}` } });
const Transport = binding === "JSONRPC" ? JsonRpcTransportFactory : RestTransportFactory;
const client = await new ClientFactory({ transports: [new Transport({ fetchImpl })] }).createFromUrl(cardUrl);

const request = (text, { taskId, returnImmediately } = {}) =>
  SendMessageRequest.fromJSON({
    message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text }], taskId },
    configuration: { returnImmediately },
  });

const textOf = (...holders) => holders.flatMap(({ parts }) => parts.map((part) => part.content.value)).join("");

async function stream(sent) {
  let held = "";
  for await (const { payload } of client.sendMessageStream(sent)) {
    if (payload.$case === "task") {
      held = textOf(...payload.value.artifacts);
    } else if (payload.$case === "artifactUpdate") {
      held = (payload.value.append ? held : "") + textOf(payload.value.artifact);
    }
  }
  return held;
}

const sent = await client.sendMessage(request("hello"));
const asked = await client.sendMessage(request("ask"));
let waiting = await client.sendMessage(request("wait", { returnImmediately: true }));
while (waiting.status.state !== TaskState.TASK_STATE_WORKING) {
  waiting = await client.getTask({ id: waiting.id });
}
const canceled = await client.cancelTask({ id: waiting.id });

console.log(
  JSON.stringify({
    sent: textOf(...sent.artifacts),
    polled: textOf(...(await client.getTask({ id: sent.id })).artifacts),
    streamed: await stream(request("stream 5")),
    asked: textOf(asked.status.message),
    answered: textOf(...(await client.sendMessage(request("blue", { taskId: asked.id }))).artifacts),
    canceled: TaskState[canceled.status.state].replace("TASK_STATE_", "").toLowerCase(),
  }),
);
