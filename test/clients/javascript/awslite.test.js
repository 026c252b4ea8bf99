// A theatre's seats, through aws-lite, which shares no code with AWS's SDK.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import test from "node:test";
import awsLite from "@aws-lite/client";
import { endpoint, eventually } from "./support.js";

const { DynamoDB } = await awsLite({
  endpoint,
  retries: 0,
  plugins: [import("@aws-lite/dynamodb")],
});

const key = (seat) => ({ play: "Hamlet", seat });

// Ann holds the seats with even numbers, and the others are free.
const newSeat = (seat) => ({
  ...key(seat),
  price: { pounds: 10 * seat, pence: 50 },
  ...(seat % 2 === 0 && { holder: "ann" }),
});

const keySchema = (partitionKey) => [
  { AttributeName: partitionKey, KeyType: "HASH" },
  { AttributeName: "seat", KeyType: "RANGE" },
];

async function openTheatre() {
  const TableName = `awslite-${randomUUID()}`;
  await DynamoDB.CreateTable({
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    KeySchema: keySchema("play"),
    AttributeDefinitions: [
      { AttributeName: "play", AttributeType: "S" },
      { AttributeName: "seat", AttributeType: "N" },
      { AttributeName: "holder", AttributeType: "S" },
    ],
    GlobalSecondaryIndexes: [
      {
        IndexName: "ByHolder",
        KeySchema: keySchema("holder"),
        Projection: { ProjectionType: "KEYS_ONLY" },
      },
    ],
  });
  const status = async () => (await DynamoDB.DescribeTable({ TableName })).Table.TableStatus;
  await eventually(status, "ACTIVE");

  const puts = [1, 2, 3, 4, 5, 6, 7].map((seat) => ({ PutRequest: { Item: newSeat(seat) } }));
  const reply = await DynamoDB.BatchWriteItem({ RequestItems: { [TableName]: puts } });
  assert.deepEqual(reply.UnprocessedItems, {});
  return TableName;
}

const freeSeats = (TableName) => ({
  TableName,
  KeyConditionExpression: "play = :play",
  FilterExpression: "attribute_not_exists(holder)",
  ExpressionAttributeValues: { ":play": "Hamlet" },
  ConsistentRead: true,
  Limit: 3,
});

const booking = (TableName, seat, holder) => ({
  TableName,
  Key: key(seat),
  UpdateExpression: "SET holder = :holder",
  ConditionExpression: "attribute_not_exists(holder)",
  ExpressionAttributeValues: { ":holder": holder },
});

const seatsOf = (reply) => reply.Items.map((item) => item.seat);

test("a filter and a projection", async () => {
  const { Items, ScannedCount } = await DynamoDB.Scan({
    TableName: await openTheatre(),
    FilterExpression: "price.pounds BETWEEN :low AND :high AND attribute_exists(holder)",
    ProjectionExpression: "seat, price.pounds",
    ExpressionAttributeValues: { ":low": 20, ":high": 50 },
  });
  assert.deepEqual(Items, [
    { seat: 2, price: { pounds: 20 } },
    { seat: 4, price: { pounds: 40 } },
  ]);
  assert.equal(ScannedCount, 7);
});

test("paginate: true gathers every page", async () => {
  const TableName = await openTheatre();

  const free = await DynamoDB.Query({ ...freeSeats(TableName), paginate: true });
  assert.deepEqual(free.Items, [1, 3, 5, 7].map(newSeat));
  const all = await DynamoDB.Scan({ TableName, Limit: 2, paginate: true });
  assert.deepEqual(seatsOf(all), [1, 2, 3, 4, 5, 6, 7]);
});

test("paginate: 'iterator' gives each page in turn", async () => {
  const pages = await DynamoDB.Query({ ...freeSeats(await openTheatre()), paginate: "iterator" });
  assert.deepEqual(await Array.fromAsync(pages, seatsOf), [[1, 3], [5], [7]]);
});

// aws-lite leaves this option in the request, where DynamoDB ignores it.
test("paginate: false gives one page", async () => {
  const TableName = await openTheatre();
  const page = (start) => DynamoDB.Query({ ...freeSeats(TableName), ...start, paginate: false });

  const first = await page();
  assert.deepEqual(seatsOf(first), [1, 3]);
  assert.deepEqual(seatsOf(await page({ ExclusiveStartKey: first.LastEvaluatedKey })), [5]);
  assert.deepEqual(seatsOf(await DynamoDB.Scan({ TableName, Limit: 2, paginate: false })), [1, 2]);
});

test("a sparse global index holds only keys", async () => {
  const request = {
    TableName: await openTheatre(),
    IndexName: "ByHolder",
    KeyConditionExpression: "holder = :holder",
    ExpressionAttributeValues: { ":holder": "ann" },
    ScanIndexForward: false,
    Limit: 2,
    paginate: true,
  };
  const expected = [6, 4, 2].map((seat) => ({ ...key(seat), holder: "ann" }));
  await eventually(async () => (await DynamoDB.Query(request)).Items, expected);
});

test("batches write, delete and read", async () => {
  const TableName = await openTheatre();

  const writes = [{ DeleteRequest: { Key: key(1) } }, { PutRequest: { Item: newSeat(8) } }];
  await DynamoDB.BatchWriteItem({ RequestItems: { [TableName]: writes } });
  const { Responses, UnprocessedKeys } = await DynamoDB.BatchGetItem({
    RequestItems: { [TableName]: { Keys: [1, 2, 8].map(key), ConsistentRead: true } },
  });
  assert.deepEqual(new Set(Responses[TableName]), new Set([2, 8].map(newSeat)));
  assert.deepEqual(UnprocessedKeys, {});
});

test("a seat cannot be booked twice", async () => {
  const TableName = await openTheatre();

  const booked = await DynamoDB.UpdateItem({
    ...booking(TableName, 1, "bob"),
    ReturnValues: "UPDATED_NEW",
  });
  assert.deepEqual(booked.Attributes, { holder: "bob" });
  await assert.rejects(DynamoDB.UpdateItem(booking(TableName, 1, "cat")), {
    statusCode: 400,
    code: "ConditionalCheckFailedException",
    message: /The conditional request failed/,
  });
});

test("a transaction books every seat or none", async () => {
  const TableName = await openTheatre();
  const book = (holder, seats) =>
    DynamoDB.TransactWriteItems({
      TransactItems: seats.map((seat) => ({ Update: booking(TableName, seat, holder) })),
    });

  await book("bob", [1, 3]);
  await assert.rejects(book("cat", [5, 3]), {
    code: "TransactionCanceledException",
    CancellationReasons: [
      { Code: "None" },
      { Code: "ConditionalCheckFailed", Message: "The conditional request failed" },
    ],
  });

  const { Responses } = await DynamoDB.TransactGetItems({
    TransactItems: [1, 3, 5].map((seat) => ({ Get: { TableName, Key: key(seat) } })),
  });
  const holders = Responses.map(({ Item }) => Item.holder);
  assert.deepEqual(holders, ["bob", "bob", undefined]);
});
