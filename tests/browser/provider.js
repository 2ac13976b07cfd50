// A real OpenID Connect provider on loopback. Whoever gives a name there is that person at acme.example.

import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

export const CLIENT = { client_id: "postern", client_secret: "a secret that needs %-encoding" };

const FORM = '<!doctype html><title>Acme</title><form><label>Name <input name="name"></label><button>Continue</button></form>';

/** `groups` has each person's. */
export async function startProvider(redirect, groups) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    clients: [{ ...CLIENT, redirect_uris: [redirect], grant_types: ["authorization_code", "refresh_token"] }],
    claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: `${sub}@acme.example`, email_verified: true, groups: groups[sub] }) }),
    features: { devInteractions: { enabled: false } },
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    pkce: { required: () => true },
    issueRefreshToken: () => true,
  });

  const signIn = async (request, response) => {
    const accountId = new URL(request.url, issuer).searchParams.get("name");
    if (!accountId) return response.setHeader("content-type", "text/html").end(FORM);
    const grant = new provider.Grant({ accountId, clientId: CLIENT.client_id });
    grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
    await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
  };
  const answer = provider.callback();
  server.on("request", (request, response) => (request.url.startsWith("/interaction/") ? signIn : answer)(request, response));
  return { issuer, stop: () => server.close().closeAllConnections() };
}
