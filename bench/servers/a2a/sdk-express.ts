import { InMemoryTaskStore } from "@a2a-js/sdk/server";
import { jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import express from "express";
import { listen } from "../http.ts";
import { requestHandler } from "./sdk-agent.ts";

const handler = jsonRpcHandler({
  requestHandler: requestHandler(new InMemoryTaskStore()),
  userBuilder: UserBuilder.noAuthentication,
});

listen(express().disable("etag").disable("x-powered-by").use("/a2a", handler));
