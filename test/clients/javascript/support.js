import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

const PATIENCE_MS = 30_000;

export const endpoint = process.env.AWS_ENDPOINT_URL;
assert.ok(endpoint, "without AWS_ENDPOINT_URL these tests would call AWS");

// Waits for a global index, which may lag behind its table.
export async function eventually(read, expected) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!isDeepStrictEqual(await read(), expected) && Date.now() < deadline) {
    await setTimeout(10);
  }
  assert.deepEqual(await read(), expected);
}
