// Usage: node client.js '{"stdio": {...}}' or '{"url": ..., "headers": {...}}'. Prints the tools and a review.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { stdio, url, headers } = JSON.parse(process.argv[2]);
const client = new Client({ name: "covledger-tests", version: "1" });
await client.connect(
  stdio ? new StdioClientTransport(stdio) : new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }),
);
const { tools } = await client.listTools();
await client.callTool({ name: "coverage_import", arguments: { report_path: "lcov.info" } });
const review = await client.callTool({ name: "coverage_review", arguments: { task: "change" } });
const context = await client.readResource({ uri: "coverage://context" });
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), review, context }));
await client.close();
