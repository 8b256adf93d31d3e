// The protocol's own client, with its default time-out. Each line of input is a tool call; each line of output, its answer.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [modules, command, ...args] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "typescript-client", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
for await (const line of createInterface({ input: process.stdin })) {
  // Not awaited, so that the end of the input disconnects in the middle of a call.
  client.callTool(JSON.parse(line), undefined, { onprogress: () => {} }).then(
    (result) => console.log(JSON.stringify({ text: result.content[0].text, failed: Boolean(result.isError) })),
    (error) => console.log(JSON.stringify({ error: error.message })),
  );
}
await client.close();
