// A club's teams and players in one table, through OneTable.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import test from "node:test";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { Table } from "dynamodb-onetable";
import { endpoint, eventually } from "./support.js";

// biome-ignore-start lint/suspicious/noTemplateCurlyInString: OneTable fills in these templates.
const schema = {
  format: "onetable:1.1.0",
  version: "1.0.0",
  indexes: {
    primary: { hash: "pk", sort: "sk" },
    byRole: { hash: "rolePk", sort: "sk", project: "keys" },
    byGoals: { type: "local", sort: "goals" },
  },
  models: {
    Team: {
      pk: { type: String, value: "team#${team}" },
      sk: { type: String, value: "team" },
      team: { type: String, required: true },
      vacancies: { type: Number },
    },
    Player: {
      pk: { type: String, value: "team#${team}" },
      sk: { type: String, value: "player#${name}" },
      rolePk: { type: String, value: "role#${role}" },
      team: { type: String, required: true },
      name: { type: String, required: true },
      role: { type: String },
      goals: { type: Number, default: 0 },
    },
    Fan: {
      pk: { type: String, value: "fan#${name}" },
      sk: { type: String, value: "fan" },
      name: { type: String, required: true },
      email: { type: String, unique: true },
    },
  },
};
const scoringOutfielder = "${goals} >= {3} and ${role} <> {keeper}";
const hasVacancy = "${vacancies} > {0}";
// biome-ignore-end lint/suspicious/noTemplateCurlyInString: The templates end here.

const team = "reds";
const squad = [
  { team, name: "ann", role: "keeper", goals: 4 },
  { team, name: "bob", role: "striker", goals: 12 },
  { team, name: "cat", role: "defender", goals: 1 },
  { team, name: "dev", role: "striker", goals: 9 },
  { team, name: "eve", role: "defender", goals: 3 },
];

async function openClub() {
  const client = new DynamoDBClient({ endpoint });
  const table = new Table({ client, name: `onetable-${randomUUID()}`, schema, partial: false });
  await table.createTable({ wait: 30 });
  const [Team, Player] = [table.getModel("Team"), table.getModel("Player")];

  await Team.create({ team, vacancies: 1 });
  for (const player of squad) {
    await Player.create(player);
  }
  return { table, Team, Player };
}

const namesOf = (players) => Array.from(players, (player) => player.name);

test("a filter and a projection", async () => {
  const { Player } = await openClub();

  const found = await Player.find(
    { team },
    { where: scoringOutfielder, fields: ["name", "goals"] },
  );
  assert.deepEqual(Array.from(found), [
    { name: "bob", goals: 12 },
    { name: "dev", goals: 9 },
    { name: "eve", goals: 3 },
  ]);
  assert.deepEqual(namesOf(await Player.scan({ role: "defender" })), ["cat", "eve"]);
});

test("pages go forwards and backwards", async () => {
  const { Player } = await openClub();
  const page = (position) => Player.find({ team }, { limit: 2, ...position });

  const first = await page();
  const second = await page({ next: first.next });
  const third = await page({ next: second.next });
  assert.deepEqual([first, second, third].map(namesOf), [["ann", "bob"], ["cat", "dev"], ["eve"]]);
  assert.equal(third.next, undefined);
  assert.deepEqual(namesOf(await page({ prev: third.prev })), ["cat", "dev"]);
});

test("a local index orders numbers by value", async () => {
  const { Player } = await openClub();

  const best = await Player.find({ team, goals: { ">": 3 } }, { index: "byGoals", reverse: true });
  assert.deepEqual(namesOf(best), ["bob", "dev", "ann"]);
});

test("a global index of keys leads to whole items", async () => {
  const { Player } = await openClub();
  const strikers = async () =>
    Array.from(await Player.find({ role: "striker" }, { index: "byRole", follow: true }));

  await eventually(strikers, [squad[1], squad[3]]);
  await Player.update({ team, name: "bob", role: "keeper" });
  await eventually(strikers, [squad[3]]);
});

test("batches write and read two kinds of item", async () => {
  const { table, Team, Player } = await openClub();

  const writes = {};
  await Team.create({ team: "blues", vacancies: 11 }, { batch: writes });
  await Player.remove({ team, name: "ann" }, { batch: writes });
  await table.batchWrite(writes);

  const reads = {};
  await Team.get({ team: "blues" }, { batch: reads });
  await Player.get({ team, name: "ann" }, { batch: reads });
  await Player.get({ team, name: "bob" }, { batch: reads });
  const items = await table.batchGet(reads, { parse: true, consistent: true });
  assert.deepEqual(new Set(items), new Set([{ team: "blues", vacancies: 11 }, squad[1]]));
});

test("conditions guard creation and updates", async () => {
  const { Player } = await openClub();
  const failedCondition = { code: "ConditionalCheckFailedException" };

  await assert.rejects(Player.update({ team, name: "zoe", goals: 1 }), failedCondition);
  await assert.rejects(Player.create({ team, name: "ann" }), failedCondition);
  assert.deepEqual(await Player.get({ team, name: "ann" }, { consistent: true }), squad[0]);
});

// OneTable tells a duplicate from other failures by the text of the cancelled transaction's error.
test("a unique field refuses a duplicate", async () => {
  const Fan = (await openClub()).table.getModel("Fan");
  const email = "fay@example.com";

  await Fan.create({ name: "fay", email });
  await assert.rejects(Fan.create({ name: "gus", email }), { code: "UniqueError" });
  await Fan.remove({ name: "fay" });
  assert.deepEqual(await Fan.create({ name: "gus", email }), { name: "gus", email });
});

test("a transaction is all or nothing", async () => {
  const { table, Team, Player } = await openClub();
  async function sign(name) {
    const transaction = {};
    await Player.create({ team, name }, { transaction });
    await Team.update({ team }, { add: { vacancies: -1 }, where: hasVacancy, transaction });
    await table.transact("write", transaction);
  }

  await sign("fay");
  await assert.rejects(sign("gus"), (error) => {
    const codes = error.context.err.CancellationReasons.map((reason) => reason.Code);
    assert.deepEqual(codes, ["None", "ConditionalCheckFailed"]);
    return true;
  });

  const transaction = {};
  await Team.get({ team }, { transaction });
  await Player.get({ team, name: "fay" }, { transaction });
  await Player.get({ team, name: "gus" }, { transaction });
  assert.deepEqual(await table.transact("get", transaction, { parse: true }), [
    { team, vacancies: 0 },
    { team, name: "fay", goals: 0 },
  ]);
});
