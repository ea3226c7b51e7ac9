import type { RequestListener } from "node:http";
import { localhostHostValidation, localhostOriginValidation } from "@modelcontextprotocol/node";

/** The checks that the SDK's guide puts in front of a local server. Hawser makes them by default. */
export function guarded(listener: RequestListener): RequestListener {
  const validHost = localhostHostValidation();
  const validOrigin = localhostOriginValidation();
  return (request, response) => {
    if (validHost(request, response) && validOrigin(request, response)) listener(request, response);
  };
}
