// `verify_card.mjs CARD_URL JWKS_URL`: fails unless the official JavaScript SDK accepts the card's signature.

import { verifyAgentCardSignature } from "@a2a-js/sdk";
import { DefaultAgentCardResolver } from "@a2a-js/sdk/client";

const [cardUrl, jwksUrl] = process.argv.slice(2);
const { keys } = await (await fetch(jwksUrl)).json();
const verify = verifyAgentCardSignature(async (kid) => {
  const { kty, crv, x } = keys.find((key) => key.kid === kid);
  return { kty, crv, x };
});

await verify(await new DefaultAgentCardResolver().resolve(cardUrl));
