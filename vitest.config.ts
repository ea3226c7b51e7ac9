import { defineConfig } from "vitest/config";

const INTEROP = "test/{conformance,peers}/**/*.test.ts";

export default defineConfig({
  test: {
    maxWorkers: "100%",
    testTimeout: 30_000,
    // Tests that import "hawser" get the build, loaded by Node as users' code would load it.
    server: { deps: { external: [/\/dist\//] } },
    projects: [
      {
        extends: true,
        test: { name: "main", include: ["{src,test,examples}/**/*.test.ts"], exclude: [INTEROP, "**/node_modules/**"] },
      },
      // These need Node 24 and other languages' tools.
      {
        extends: true,
        test: { name: "interop", include: [INTEROP], exclude: ["**/node_modules/**"], testTimeout: 300_000 },
      },
    ],
  },
});
