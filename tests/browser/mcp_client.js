// The official TypeScript MCP client, given only a URL. It sends each line of its input to @echo, and refreshes its
// tokens first if that line is `refresh`. It prints `{open}` when it needs a browser, and `{reply, token}`.

import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const say = (news) => console.log(JSON.stringify(news));
const callback = createServer((_, response) => response.end("Connected."));
await once(callback.listen(0, "127.0.0.1"), "listening");
const [redirectUrl, kept] = [`http://127.0.0.1:${callback.address().port}/callback`, {}];

const authProvider = {
  redirectUrl,
  clientMetadata: {
    client_name: "TypeScript SDK",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: "none",
  },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => Object.assign(kept, { client }),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => Object.assign(kept, { tokens }),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => Object.assign(kept, { verifier }),
  invalidateCredentials: (which) => delete kept[which],
  redirectToAuthorization: (url) => say({ open: url }),
};

async function connect() {
  const transport = new StreamableHTTPClientTransport(new URL(process.argv[2]), { authProvider });
  const client = new Client({ name: "test", version: "1" });
  try {
    await client.connect(transport);
    return client;
  } catch (error) {
    if (!(error instanceof UnauthorizedError)) throw error;
    const [request] = await once(callback, "request");
    await transport.finishAuth(new URL(request.url, redirectUrl).searchParams.get("code"));
    return connect();
  }
}

for await (const message of createInterface(process.stdin)) {
  // This SDK refreshes when its token is refused.
  if (message === "refresh") kept.tokens.access_token = "refused";
  const client = await connect();
  const result = await client.callTool({ name: "send_message", arguments: { to: "echo", message, wait_seconds: 50 } });
  await client.close();
  say({ reply: result.structuredContent.reply, token: kept.tokens.access_token });
}
