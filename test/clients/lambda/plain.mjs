// A handler that fails in the way that an order's "fault" names. It prints what it accepts.

import { setTimeout } from "node:timers/promises";

export async function handler(event) {
  const accepted = [];
  const batchItemFailures = [];
  for (const { dynamodb } of event.Records) {
    const fault = dynamodb.NewImage.fault.S;
    if (fault === "throw") throw new Error("out of stock");
    if (fault === "hang") await setTimeout(30_000);
    if (fault === "exit") process.exit(3);
    if (fault === "report") {
      batchItemFailures.push({ itemIdentifier: dynamodb.SequenceNumber });
      break;
    }
    accepted.push(dynamodb.Keys.id.S);
  }
  for (const key of accepted) console.log("accepted", key);
  return { batchItemFailures };
}
