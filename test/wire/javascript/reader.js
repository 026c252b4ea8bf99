// Reads each table named on standard input, with credentials from the SDK's default chain.
import { createInterface } from "node:readline";
import { ScanCommand } from "@aws-sdk/client-dynamodb";
import { client } from "./tables.js";

for await (const TableName of createInterface({ input: process.stdin })) {
  const page = await client.send(new ScanCommand({ TableName }));
  process.stdout.write(`${page.Count}\n`);
}
