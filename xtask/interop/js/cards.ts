// Signs and verifies Agent Cards with @a2a-js/sdk 1.x.
// Usage: cards.js sign CARD PEM KID ALG | cards.js verify CARD JWKS ALG

import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { AgentCard, generateAgentCardSignature, verifyAgentCardSignature } from "sdk-1.0";
import { DefaultAgentCardResolver } from "sdk-1.0/client";

const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));
const [action, cardPath, keyPath, kid, alg] = process.argv.slice(2);
const json = readJson(cardPath);

if (action === "sign") {
  const card = new DefaultAgentCardResolver().normalizeAgentCard(json);
  const key = createPrivateKey(readFileSync(keyPath));
  const signed = await generateAgentCardSignature(key, { kid, alg, typ: "JOSE" })(card);
  console.log(JSON.stringify(AgentCard.toJSON(signed)));
} else {
  const keys: { kid: string }[] = readJson(keyPath).keys;
  // Given a typed card, the SDK would leave its security schemes out of the signed bytes.
  await verifyAgentCardSignature(async (kid) => keys.find((key) => key.kid === kid) ?? {})(json);
}
