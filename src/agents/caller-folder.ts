import { dirname, isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";

/** The folder of the file that called `callee`, if a file did. */
export function callerFolder(callee: (...args: never[]) => unknown): string | undefined {
  const { prepareStackTrace } = Error;
  const trace: { stack?: NodeJS.CallSite[] } = {};
  Error.prepareStackTrace = (_, sites) => sites;
  Error.captureStackTrace(trace, callee);
  const file = trace.stack?.[0]?.getFileName() ?? "";
  Error.prepareStackTrace = prepareStackTrace;
  const path = file.startsWith("file:") ? fileURLToPath(file) : file;
  return isAbsolute(path) ? dirname(path) : undefined;
}
