import { ensure } from "../core/options.ts";
import type { User } from "../core/task.ts";

export interface UserFlags {
  user?: string;
  scope?: string[];
}

/** Whoever can run an app's file can act as any of its users. */
export function userOf({ user, scope }: UserFlags): User | undefined {
  ensure(user || !scope, "--scope needs --user");
  return user ? { id: user, scopes: scope ?? [] } : undefined;
}
