import type { Server } from "./server.ts";

/** One kind of work, and those who compete at it. */
export interface Row {
  /** Picks the row on the command line. */
  id: string;
  title: string;
  inFlight: number;
  /** The first is the one that ratios are taken against. */
  contenders: readonly Contender[];
  /** The same client drives every contender. */
  connect(server: Server): Promise<Client>;
}

export interface Contender {
  name: string;
  /** Node's arguments. `folder` is empty, on disk, and removed afterwards. */
  args(folder: string): string[];
}

export interface Client {
  /** Does one operation, and rejects unless its reply is right. `n` differs each time. */
  operate(n: number): Promise<void>;
  close(): Promise<void>;
}
