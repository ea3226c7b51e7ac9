import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../core/errors.ts";
import { connect } from "./database.ts";
import { prepareWrites, type Write } from "./writes.ts";

export type WorkerReply = unknown[] | { error: string };

const { path, owner } = workerData as { path: string; owner: string };
const db = connect(path);
const writeAll = prepareWrites(db, owner);

parentPort?.on("message", (writes: Write[] | "close") => {
  if (writes === "close") {
    db.close();
    parentPort?.close();
    return;
  }
  try {
    parentPort?.postMessage(writeAll(writes));
  } catch (error) {
    parentPort?.postMessage({ error: messageOf(error) });
  }
});
