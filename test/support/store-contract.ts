import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import type { Append, Change, Command, Filter, Store } from "../../src/store/store.ts";
import { all } from "./http.ts";

// What every implementation of Store must do.

const header = { app: "app", name: "agent", user: "ann", contextId: "c" };

function append(id: string, from: number, values: unknown[], more: Partial<Append> = {}): Append {
  const to = from + values.length;
  const base = { id, epoch: 1, from, to, json: JSON.stringify(values), state: "working" as const, updatedAt: 1 };
  return { ...base, header: from === 0 ? header : undefined, ...more };
}

const ann = { app: "app", user: "ann", conversation: "" };
const others = [
  { ...ann, app: "other" },
  { ...ann, conversation: "c" },
  { ...ann, user: "bob" },
];

function save(id: string, text: string, vector?: number[], model = "m"): Change {
  return { type: "save", memory: { id, text, savedAt: 1 }, embedding: vector && { model, vector } };
}

async function ids(memories: Promise<{ id: string }[]>): Promise<string[]> {
  return (await memories).map(({ id }) => id);
}

function memoryContract(open: () => Promise<Store>): void {
  test("state and memories are their holder's alone", async () => {
    const store = await open();
    await store.change(ann, { type: "set", key: "k", json: "1" });
    await store.change(ann, save("a", "tea", [1, 0]));
    for (const other of others) {
      expect(await store.state(other)).toEqual([]);
      expect(await store.memories(other, 9, 0)).toEqual([]);
      expect(await store.searchMemories(other, "tea", 9)).toEqual([]);
      expect(await store.searchMemories(other, { model: "m", vector: [1, 0] }, 9)).toEqual([]);
      expect(await store.change(other, { type: "set", key: "k" })).toBe(0);
      expect(await store.change(other, { type: "forget", id: "a" })).toBe(0);
      expect(await store.change(other, { type: "forget-all" })).toBe(0);
      await store.change(other, save("a", "coffee"));
    }
    expect(await store.state(ann, "k")).toEqual([["k", "1"]]);
    expect(await store.memories(ann, 9, 0)).toEqual([{ id: "a", text: "tea", savedAt: 1 }]);
    expect(await store.holders({ app: "app", user: "ann" })).toEqual([ann, others[1]]);
    expect(await store.holders({})).toHaveLength(4);
  });

  test("a value is set only if it is as expected", async () => {
    const store = await open();
    const set = (json: string, before?: string) =>
      store.change(ann, { type: "set", key: "k", json, expected: { json: before } });
    expect(await Promise.all([set("1"), set("2"), set("3", "0"), set("4", "1")])).toEqual([1, 0, 0, 1]);
    expect(await store.state(ann)).toEqual([["k", "4"]]);
  });

  test("a change that is repeated under its key undoes nothing that came between", async () => {
    const store = await open();
    await store.change(ann, save("a", "tea"), "first");
    expect(await store.change(ann, { type: "forget-all" }, "second")).toBe(1);
    await store.change(ann, save("b", "milk"));
    expect(await store.change(ann, save("a", "tea"), "first")).toBe(1);
    expect(await store.change(ann, { type: "forget-all" }, "second")).toBe(1);
    expect(await ids(store.memories(ann, 9, 0))).toEqual(["b"]);
  });

  test("memories are paged newest first, and one that is replaced or forgotten is not found", async () => {
    const store = await open();
    for (const id of ["a", "b", "c"]) await store.change(ann, save(id, `old ${id}`));
    await store.change(ann, { type: "forget", id: "c" });
    await store.change(ann, save("a", "new \0 \ud800"));
    expect(await store.memories(ann, 1, 0)).toEqual([{ id: "a", text: "new \0 \ud800", savedAt: 1 }]);
    expect(await ids(store.memories(ann, 9, 1))).toEqual(["b"]);
    expect(await ids(store.searchMemories(ann, "old", 9))).toEqual(["b"]);
  });

  test.each([
    ["Which dogs does she walk?", ["dog"]],
    ["What is the CAFE's name", ["cafe"]],
    ["寿司", ["sushi"]],
    ["чай", ["tea"]],
    ["a green bicycle in Lisbon", ["bike", "cafe"]],
    ['dog" OR NOT * words: (\0', ["dog"]],
    ["?! -", []],
  ])("a search for %j goes by its words", async (query, found) => {
    const store = await open();
    await store.change(ann, save("dog", "Walks the dog at seven"));
    await store.change(ann, save("bike", "Rides a green bicycle"));
    await store.change(ann, save("cafe", "Owns the café in Lisbon"));
    await store.change(ann, save("sushi", "私は寿司が好きです"));
    await store.change(ann, save("tea", "Любит Чай"));
    expect(await ids(store.searchMemories(ann, query, 9))).toEqual(found);
  });

  test("vectors are ranked by nearness, among those of the same model and size", async () => {
    const store = await open();
    await store.change(ann, save("near", "x", [0.8, 0.6]));
    await store.change(ann, save("far", "x", [-1, 0]));
    await store.change(ann, save("between", "x", [0, 1]));
    await store.change(ann, save("longer", "x", [1, 0, 0]));
    await store.change(ann, save("foreign", "x", [1, 0], "other"));
    expect(await ids(store.searchMemories(ann, { model: "m", vector: [1, 0] }, 2))).toEqual(["near", "between"]);
  });
}

export function storeContract(open: () => Promise<Store>): void {
  memoryContract(open);

  test("of those who write one version of a secret, one succeeds, and it goes with its user", async () => {
    const store = await open();
    const name = { app: "app", user: "ann", name: "token" };
    const written = await Promise.all(["one", "two"].map((text) => store.putSecret(name, text, 0)));
    expect(written.toSorted()).toEqual([false, true]);
    expect(await store.secret(name)).toEqual({ text: written[0] ? "one" : "two", version: 1 });
    expect(await store.secret({ ...name, user: "bob" })).toBeUndefined();
    await store.append([append("a", 0, [1]), append("b", 0, [1], { header: { ...header, user: "bob" } })]);
    expect([await store.erase("ann", "other"), await store.erase("ann", "app")]).toEqual([0, 1]);
    expect([await store.secret(name), await store.records("a"), await store.records("b")]).toEqual([
      undefined,
      [],
      [1],
    ]);
  });

  test("records come back in order, from any length that the journal has had", async () => {
    const store = await open();
    await store.append([append("a", 0, [1, 2]), append("b", 0, ["\0 \ud800 é"])]);
    await store.append([append("a", 2, [3], { state: "completed", updatedAt: 2 })]);
    expect(await store.records("a")).toEqual([1, 2, 3]);
    expect(await store.records("a", 2)).toEqual([3]);
    expect(await store.records("b")).toEqual(["\0 \ud800 é"]);
    expect(await store.records("missing")).toEqual([]);
    expect(await store.summary("a")).toMatchObject({
      ...header,
      state: "completed",
      length: 3,
      createdAt: 1,
      updatedAt: 2,
    });
    expect(
      await store.grown([
        ["a", 2],
        ["b", 1],
      ]),
    ).toEqual(["a"]);
  });

  test("a key is taken once for each app, name and user, without harm to the rest of the commit", async () => {
    const store = await open();
    const keyed = (id: string, more = {}) => append(id, 0, [id], { header: { ...header, key: "k", ...more } });
    const appends = [
      keyed("a"),
      keyed("b"),
      keyed("c", { user: "bob" }),
      keyed("d", { name: "x" }),
      keyed("e", { app: "x" }),
    ];
    expect(await store.append(appends)).toEqual(["ok", "duplicate", "ok", "ok", "ok"]);
    expect(await store.findByKey({ ...header, key: "k" })).toBe("a");
    expect(await store.records("b")).toEqual([]);
  });

  test("an append under an old epoch is fenced", async () => {
    const store = await open();
    await store.append([append("a", 0, [1])]);
    expect(await store.claim("a")).toEqual({ epoch: 2, orphaned: false });
    expect(await store.append([append("a", 1, ["stale"]), append("a", 1, [2], { epoch: 2 })])).toEqual([
      "fenced",
      "ok",
    ]);
    expect(await store.records("a")).toEqual([1, 2]);
  });

  test("an append that is repeated is stored once, and another app does not see it", async () => {
    const store = await open();
    await store.append([append("a", 0, [1])]);
    for (const _ of [1, 2]) expect(await store.append([append("a", 1, [2])])).toEqual(["ok"]);
    expect([await store.records("a", 0, "app"), await store.records("a", 0, "other")]).toEqual([[1, 2], []]);
  });

  test("an id with a NUL finds nothing, and does no harm to the reads beside it", async () => {
    const store = await open();
    await store.append([append("a", 0, [1])]);
    const [odd, plain] = await Promise.all([store.summary("a\0"), store.summary("a")]);
    expect([odd, plain?.id]).toEqual([undefined, "a"]);
    expect(await Promise.all([store.records("a\0"), store.records("a")])).toEqual([[], [1]]);
    for (const filter of [{ contextId: "c\0" }, { user: "ann\0" }, { name: "agent\0" }])
      expect([await store.list({ ...filter, limit: 9 }), await store.count(filter)]).toEqual([[], 0]);
  });

  test("a time to wake at need not be whole, or near", async () => {
    const store = await open();
    const times = [0.5, Number.MAX_SAFE_INTEGER, 1e30];
    const appends = times.map((wakeAt, at) => append(`t${at}`, 0, [1], { release: { wakeAt } }));
    expect(await store.append(appends)).toEqual(["ok", "ok", "ok"]);
    await expect.poll(() => store.due("app")).toEqual(["t0"]);
  });

  test("an empty secret comes back, and two closes at once are one", async () => {
    const store = await open();
    const name = { app: "app", user: "ann", name: "token" };
    await store.putSecret(name, "");
    expect(await store.secret(name)).toEqual({ text: "", version: 1 });
    await Promise.all([store.close(), store.close()]);
  });

  test("ids that are long, and alike in their start, stay apart", async () => {
    const store = await open();
    const start = randomBytes(8000).toString("base64");
    const headerOf = (end: string) => ({ ...header, user: start + end, contextId: start + end, key: start + end });
    expect(
      await store.append(["a", "b"].map((id) => append(id, 0, [1], { header: headerOf(id), joins: true }))),
    ).toEqual(["ok", "ok"]);
    await store.putHook("a", start, "secret");
    await store.change({ ...ann, user: start }, { type: "set", key: "k", json: "1" });
    expect(await store.findByKey(headerOf("b"))).toBe("b");
    for (const found of [store.conversation(headerOf("a")), store.list({ user: `${start}a`, limit: 9 })])
      expect(await ids(found)).toEqual(["a"]);
  });

  test("a conversation is pruned whole, with its state, once all of it is old and over", async () => {
    const store = await open();
    const turn = (id: string, contextId: string, more: Partial<Append> = {}, parent?: string) =>
      append(id, 0, [1], { header: { ...header, contextId, parent }, state: "completed", release: {}, ...more });
    await store.append([
      ...[turn("a", "old"), turn("b", "old"), turn("c", "recent"), turn("d", "recent", { updatedAt: 9 })],
      ...[turn("e", "open", { state: "input-required" }), turn("f", "delegated", {}, "e"), turn("g", "hooked")],
    ]);
    await store.putHook("g", "h", "secret");
    for (const id of ["old", "recent"])
      await store.change({ ...ann, conversation: `agent/${id}` }, { type: "set", key: "k", json: "1" });
    expect([await store.prune(5, "other"), await store.prune(5)]).toEqual([0, 2]);
    expect((await ids(store.list({ limit: 9 }))).join("")).toBe("dgfec");
    expect([await store.count({}), await store.records("a")]).toEqual([5, []]);
    expect(await store.holders({})).toEqual([{ ...ann, conversation: "agent/recent" }]);
  });

  test("what one store dumps another loads, whole or not at all", async () => {
    const [from, to] = [await open(), await open()];
    await from.append([append("a", 0, ["\0 é"], { header: { ...header, key: "k" } })]);
    await from.append([append("a", 1, [2, 3], { updatedAt: 2 })]);
    await from.putHook("a", "h", "hook");
    await from.change(ann, save("m", "Likes tea", [1, 0]), "once");
    await from.change(ann, { type: "set", key: "k", json: "1" });
    await from.setValue("app", "v", "1", "ann");
    await from.putSecret({ ...ann, name: "token" }, "hush");
    const rows = await all(from.dump());
    expect(new Set(rows.map(({ type }) => type)).size).toBe(7);
    await expect(to.load(Readable.from([...rows, rows[0]]))).rejects.toThrow(/already has/);
    expect(await all(to.dump())).toEqual([]);

    await to.load(Readable.from(rows));
    expect(await all(to.dump())).toEqual(rows);
    expect([await to.records("a"), await to.due("app"), await to.findByKey({ ...header, key: "k" })]).toEqual([
      ["\0 é", 2, 3],
      ["a"],
      "a",
    ]);
    for (const query of ["teas", { model: "m", vector: [1, 0] }])
      expect(await ids(to.searchMemories(ann, query, 9))).toEqual(["m"]);
  });

  test("a released task is due at its time, for its own app", async () => {
    const store = await open();
    const released = (id: string, wakeAt?: number) => append(id, 0, [1], { release: { wakeAt } });
    await store.append([
      released("now", 1),
      released("later", Date.now() + 1e6),
      released("never"),
      append("held", 0, [1]),
    ]);
    expect([await store.due("app"), await store.due("other")]).toEqual([["now"], []]);
    expect((await store.conversation(header)).map(({ active }) => active)).toEqual([true, false, false, true]);
    expect(await store.conversation(header, "later")).toMatchObject([{ id: "never" }, { id: "held" }]);
  });

  test("a value is kept for its app until it is replaced or removed", async () => {
    const store = await open();
    await Promise.all([store.setValue("app", "a", "1"), store.setValue("app", "b", "2")]);
    await Promise.all([store.setValue("app", "a", "3"), store.setValue("app", "b", undefined)]);
    const values = [store.getValue("app", "a"), store.getValue("app", "b"), store.getValue("other", "a")];
    expect(await Promise.all(values)).toEqual(["3", undefined, undefined]);
  });

  test("tasks are listed by their last change, and by state", async () => {
    const store = await open();
    await store.append([
      append("a", 0, [1], { updatedAt: 3, state: "parked" }),
      append("b", 0, [1]),
      append("c", 0, [1], { updatedAt: 2 }),
    ]);
    const ids = async (filter: object) => (await store.list({ limit: 9, ...filter })).map(({ id }) => id).join("");
    expect([await ids({}), await ids({ limit: 1 }), await ids({ app: "x" })]).toEqual(["acb", "a", ""]);
    expect([await ids({ states: ["parked"] }), await ids({ states: ["working"] })]).toEqual(["a", "cb"]);
  });

  test("a list is filtered, counted and paged, also among tasks that changed together", async () => {
    const store = await open();
    const other = (id: string, more: object) => append(id, 0, [1], { header: { ...header, ...more }, updatedAt: 2 });
    await store.append([
      append("a", 0, [1]),
      other("b", { user: "" }),
      other("c", { name: "x" }),
      other("d", { contextId: "x" }),
      other("e", { parent: "a" }),
    ]);
    const ids = async (filter: object) => (await store.list({ limit: 9, ...filter })).map(({ id }) => id).join("");
    const filters = [{ user: "" }, { user: "ann" }, { name: "x" }, { contextId: "x" }, { undelegated: true }];
    expect(await Promise.all(filters.map(ids))).toEqual(["b", "edca", "c", "d", "dcba"]);
    expect([await ids({ since: 2 }), await ids({ after: { id: "c", updatedAt: 2 } })]).toEqual(["edcb", "ba"]);
    expect(await store.count({ user: "ann", states: ["working", "parked"] })).toBe(4);
  });

  test("counts stay true of many tasks as they change and go", async () => {
    const store = await open();
    const users = ["ann", "bob", "cy"];
    const made = (from: number, to: number) =>
      Array.from({ length: to - from }, (_, i) => from + i).map((i) =>
        append(`t${i}`, 0, [1], {
          header: { ...header, user: users[i % 3] as string, contextId: `${i}`, parent: i % 5 ? undefined : "p" },
        }),
      );
    const filters: Filter[] = [
      {},
      { user: "ann", undelegated: true },
      { states: ["failed"] },
      { user: "bob", states: ["working"] },
    ];
    async function expectTrueCounts(): Promise<void> {
      for (const filter of filters)
        expect(await store.count(filter)).toBe((await store.list({ ...filter, limit: 9999 })).length);
    }
    await store.append(made(0, 600));
    await store.append(
      made(0, 600).flatMap(({ id }, i) => (i % 2 ? [] : append(id, 1, [2], { state: "failed", release: {} }))),
    );
    await expectTrueCounts();
    expect(await store.prune(5)).toBe(300);
    await expectTrueCounts();
    for (const user of users) await store.erase(user);
    await store.append(made(600, 900));
    await expectTrueCounts();
    expect(await store.count({})).toBe(300);
  });

  test("a hook is due while its task has records that it has not heard, or at the time of its retry", async () => {
    const store = await open();
    const take = () => store.takeHooks("app", 9);
    await store.append([append("a", 0, [1])]);
    await store.putHook("a", "h", "secret");
    expect(await store.takeHooks("other", 9)).toEqual([]);
    const [first] = await take();
    expect([first?.value(), first?.delivery, await take()]).toEqual(["secret", { from: 0 }, []]);
    await first?.save({ from: 1 }, {});
    expect(await take()).toEqual([]);

    await store.append([append("a", 1, [2])]);
    const [second] = await take();
    await store.append([append("a", 2, [3])]);
    await second?.save({ from: 2 }, {});
    const [third] = await take();
    expect(third?.delivery).toEqual({ from: 2 });
    await third?.save({ from: 2 }, { retryAt: Date.now() + 1e6 });
    await store.append([append("a", 3, [4])]);
    expect(await take()).toEqual([]);
  });

  test("a hook that is replaced or removed is no longer its holder's", async () => {
    const store = await open();
    await store.append([append("a", 0, [1])]);
    await Promise.all([store.putHook("a", "h", "old"), store.putHook("a", "i", "gone")]);
    const held = await store.takeHooks("app", 9);
    await Promise.all([store.putHook("a", "h", "new"), store.removeHook("a", "i")]);
    expect(await Promise.all(held.map((hook) => hook.save({ from: 1 })))).toEqual([false, false]);
    expect((await store.hooks("a")).map((hook) => hook.value())).toEqual(["new"]);
  });
}

/** `share` makes a store, and gives a function that opens it as one more owner. */
export function sharedStoreContract(share: () => () => Promise<Store>): void {
  test("a living owner keeps its task, and a dead one's goes to exactly one other", async () => {
    const open = share();
    const [owner, one, two] = [await open(), await open(), await open()];
    await owner.append([append("a", 0, [1])]);
    expect([await one.claim("a"), await one.due("app")]).toEqual([undefined, []]);
    await owner.close();
    expect(await one.due("app")).toEqual(["a"]);
    expect((await Promise.all([one.claim("a"), two.claim("a")])).toSorted()).toEqual([
      { epoch: 2, orphaned: true },
      undefined,
    ]);
  });

  test("a dead owner's hook goes to exactly one other, with its progress", async () => {
    const open = share();
    const [owner, one, two] = [await open(), await open(), await open()];
    await owner.append([append("a", 0, [1])]);
    await owner.putHook("a", "h", "secret");
    const delivery = { from: 0, batch: { to: 1, sent: 1 } };
    await (await owner.takeHooks("app", 9))[0]?.save(delivery);
    expect(await one.takeHooks("app", 9)).toEqual([]);
    await owner.close();
    const taken = (await Promise.all([one.takeHooks("app", 9), two.takeHooks("app", 9)])).flat();
    expect(taken.map((hook) => [hook.value(), hook.delivery])).toEqual([["secret", delivery]]);
  });

  test("a store that another owner is using is not dumped", async () => {
    const open = share();
    const [owner, other] = [await open(), await open()];
    await owner.append([append("a", 0, [1])]);
    await expect(all(other.dump())).rejects.toThrow(/Stop it first/);
    await owner.close();
    expect(await all(other.dump())).toHaveLength(1);
  });

  test("a turn is seen only after all those before it, whichever owners add them", async () => {
    const open = share();
    const owners = [await open(), await open(), await open()];
    const seen = await Promise.all(
      owners.map(async (owner, who) => {
        const views = [];
        for (let turn = 0; turn < 30; turn++) {
          await owner.append([append(`${who}-${turn}`, 0, [1], { joins: true })]);
          views.push(await ids(owner.conversation(header)));
        }
        return views;
      }),
    );
    const whole = await ids((owners[0] as Store).conversation(header));
    for (const view of seen.flat()) expect(view).toEqual(whole.slice(0, view.length));
  });

  test("a command reaches the task's owner once", async () => {
    const open = share();
    const [owner, sender] = [await open(), await open()];
    await owner.append([append("a", 0, [1])]);
    const command: Command = { id: "a", record: { type: "ended", at: 1, state: "canceled" } };
    await Promise.all([sender.post(command), sender.post(command)]);
    expect([await sender.takeCommands(), await owner.takeCommands(), await owner.takeCommands()]).toEqual([
      [],
      [command],
      [],
    ]);
  });
}
