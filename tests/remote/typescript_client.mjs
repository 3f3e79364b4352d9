// Signs in with the TypeScript SDK, files a note, refreshes, and searches. `python -m tests.remote.interop` runs it.
// It prints the link for the owner, and reads the callback that the browser was sent to.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const [url, note, clientMetadataUrl] = process.argv.slice(2);
const redirectUrl = "http://127.0.0.1:1/callback";
const kept = {};
const authProvider = {
  redirectUrl,
  clientMetadataUrl,
  clientMetadata: { client_name: "TypeScript SDK", redirect_uris: [redirectUrl] },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
  redirectToAuthorization: (link) => console.log(String(link)),
};
const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
const newClient = () => new Client({ name: "interop", version: "1" });

const first = transport();
await newClient().connect(first).catch((error) => {
  if (!(error instanceof UnauthorizedError)) throw error;
});
const [callback] = await once(createInterface({ input: process.stdin }), "line");
await first.finishAuth(new URL(callback).searchParams);

const client = newClient();
await client.connect(transport());
const call = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;
const filed = await call("memory_file", { subject: "garden", long: [note] });
const spent = kept.tokens.refresh_token;
kept.tokens.access_token = "expired";
const found = await call("memory_search", { query: note });
console.log(JSON.stringify({ filed, found, rotated: kept.tokens.refresh_token !== spent }));
await client.close();
