import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { expect, onTestFinished, test, vi } from "vitest";
import { openStore } from "../../src/store/open-store.ts";
import { ROOT, tempFolder, tempStore } from "../support/files.ts";
import { freePort, launch } from "../support/processes.ts";
import { sharedStoreContract, storeContract } from "../support/store-contract.ts";

async function open(url: string) {
  const store = await openStore(url);
  onTestFinished(() => store.close());
  return store;
}

async function alter(url: string, sql: string): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(sql).finally(() => client.end());
}

storeContract(() => open(tempStore()));
sharedStoreContract(() => {
  const url = tempStore();
  return () => open(url);
});

test("replicas that start together on an empty database all come up", async () => {
  const url = tempStore();
  const stores = await Promise.all(Array.from({ length: 6 }, () => open(url)));
  expect(await Promise.all(stores.map((store) => store.due("app")))).toEqual(Array(6).fill([]));
});

test.each<[string, (url: string) => unknown, RegExp]>([
  ["no HAWSER_SECRET", () => vi.stubEnv("HAWSER_SECRET", ""), /needs HAWSER_SECRET/],
  [
    "another HAWSER_SECRET",
    (url) => open(url).then(() => vi.stubEnv("HAWSER_SECRET", "other")),
    /HAWSER_SECRET is not the one/,
  ],
  [
    "a newer format",
    (url) => open(url).then(() => alter(url, "UPDATE hawser.format SET version = 2")),
    /version is 2.*Upgrade/,
  ],
  [
    "another program's schema",
    (url) => alter(url, "CREATE SCHEMA hawser; CREATE TABLE hawser.tasks ()"),
    /some other program/,
  ],
])("with %s the start fails, and says so", async (_, prepare, reason) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const url = tempStore();
  await prepare(url);
  await expect(openStore(url)).rejects.toThrow(reason);
});

test("the host may be a parameter, as for a socket", async () => {
  const { username, password, hostname, port, pathname } = new URL(tempStore());
  const store = await open(`postgres://${username}:${password}@${pathname}?host=${hostname}&port=${port}`);
  expect(await store.count({})).toBe(0);
});

test("a server that is down or refuses the password is named, and the password is not", async () => {
  const url = Object.assign(new URL(tempStore()), { password: "hush" });
  await expect(openStore(url.href)).rejects.toThrow(
    /^Cannot open the store postgres:\/\/127[^@]*password authentication failed/,
  );
  url.port = `${await freePort()}`;
  await expect(openStore(url.href)).rejects.toThrow(/^Cannot open the store postgres:\/\/127[^@]*ECONNREFUSED/);
});

test("without the optional packages the command says what to install", async () => {
  const copy = tempFolder();
  for (const name of ["dist", "package.json"]) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  mkdirSync(join(copy, "node_modules"));
  for (const name of readdirSync(join(ROOT, "node_modules")).filter((name) => name !== "pg-boss")) {
    symlinkSync(join(ROOT, "node_modules", name), join(copy, "node_modules", name));
  }
  const run = launch([join(copy, "dist/cli/main.js"), "tasks", "list", "--store", tempStore()]);
  expect([await run.exited, run.stderr()]).toEqual([1, expect.stringMatching(/npm install pg@8 pg-boss@12\n$/)]);
});
