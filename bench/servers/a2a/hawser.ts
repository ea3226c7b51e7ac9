import { agent } from "hawser";
import { echo } from "./echo.ts";

const { name, description, reply } = echo;

export default agent({ name, description, run: (ctx) => reply(ctx.text) });
