export { type CrashOptions, type CrashReport, crashAtEachRecord } from "./crash-at-each-record.ts";
export { type ScriptedModel, type ScriptedReply, type ScriptedRequest, scriptedModel } from "./scripted-model.ts";
