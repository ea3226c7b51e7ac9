import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{src,test,examples}/**/*.test.ts"],
    maxWorkers: "100%",
    testTimeout: 30_000,
    // Tests that import "hawser" get the build, loaded by Node as users' code would load it.
    server: { deps: { external: [/\/dist\//] } },
  },
});
