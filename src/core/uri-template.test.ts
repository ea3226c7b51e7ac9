import { expect, test } from "vitest";
import { matcherFor } from "./uri-template.ts";

test.each([
  ["a://{x}/{y}", "a://one/t%20wo", { x: "one", y: "t wo" }],
  ["a://{x}/{y}", "a://one/two/three", undefined],
  ["a://{x}", "a://", undefined],
  ["a://{name}.{ext}", "a://b.tar.gz", { name: "b.tar", ext: "gz" }],
  ["a://{+path}/{file}", "a://b/c/d", { path: "b/c", file: "d" }],
  ["a://{top}/{+rest}", "a://b/c/d", { top: "b", rest: "c/d" }],
  ["a://r{/path*}", "a://r/b/c", { path: "b/c" }],
  ["a://{x,y}", "a://1,2", { x: "1", y: "2" }],
  ["a://doc{.ext}{#part}", "a://doc.md#top", { ext: "md", part: "top" }],
  ["a://find{?q,limit}", "a://find?limit=2&other=1&q=a%26b", { q: "a&b", limit: "2" }],
  ["a://find{?q}{&limit}", "a://find", {}],
  ["a://plain?x=1", "a://plain?x=1", {}],
  ["a://{y}-{m}-{d}", `a://${"-".repeat(8000)}/`, undefined],
])("%s reads case %#", (template, uri, variables) => {
  expect(matcherFor(template)(uri)).toEqual(variables);
});

test.each(["a://{open", "a://{;x}", "a://{x:3}", "a://b?c=1{&d}", "a://{?q}/more"])("%s is refused", (template) => {
  expect(() => matcherFor(template)).toThrow("cannot be matched");
});
