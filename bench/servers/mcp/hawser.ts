import { app, tool } from "hawser";
import { add, INFO } from "./add.ts";

export default app({ ...INFO, tools: [tool(add)] });
