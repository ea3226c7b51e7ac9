import type { StandardSchemaV1 } from "@standard-schema/spec";
import { describeIssues } from "../../../core/schema.ts";
import { INVALID_PARAMS, RpcError } from "../../json-rpc.ts";

/** Reads a request's params by one of the SDK's schemas, which are all synchronous. */
export function parse<T>(schema: StandardSchemaV1<unknown, T>, params: unknown): T {
  const parsed = schema["~standard"].validate(params) as StandardSchemaV1.Result<T>;
  if (parsed.issues) throw new RpcError(INVALID_PARAMS, `Invalid params: ${describeIssues(parsed.issues)}`);
  return parsed.value;
}
