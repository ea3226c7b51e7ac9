import { InMemoryTaskStore } from "@a2a-js/sdk/server";
import { listen } from "../http.ts";
import { sdkListener } from "./sdk-listener.ts";

listen(sdkListener(new InMemoryTaskStore()));
