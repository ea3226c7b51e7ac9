import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const INTEROP = "test/{conformance,peers}/**/*.test.ts";
/** With `SPECS_DIR` these also hold each message to its schema. */
const COMMERCE = "test/commerce/*.test.ts";
const BROWSER = "test/browser/*.test.ts";
const INSTALL = "test/install/*.test.ts";
const POSTGRES = "test/postgres/*.test.ts";
/** These run on both stores. */
const ON_EITHER = [
  "src/engine/*.test.ts",
  "src/protocols/*/server/*.test.ts",
  "test/security/{isolation,tokens}.test.ts",
];
/** These change what a whole process shares: undici's clock, and OpenTelemetry's registry. */
const ALONE = ["src/engine/telemetry.test.ts", "src/models/mishaps.test.ts", "src/protocols/mcp/client/send.test.ts"];
/** Tests spend much of their time waiting. A percentage cannot go past 100. */
const maxWorkers = availableParallelism() + 1;

export default defineConfig({
  test: {
    maxWorkers: "100%",
    reporters: "dot",
    env: { GRPC_VERBOSITY: "NONE", NODE_COMPILE_CACHE: `${import.meta.dirname}/node_modules/.cache/hawser` },
    testTimeout: 30_000,
    // Tests that import "hawser" get the build, loaded by Node as users' code would load it.
    server: { deps: { external: [/\/dist\//] } },
    projects: [
      {
        extends: true,
        test: {
          name: "main",
          include: ["{src,test,examples}/**/*.test.ts"],
          exclude: [INTEROP, POSTGRES, BROWSER, INSTALL, ...ALONE, "**/node_modules/**"],
          isolate: false,
          maxWorkers,
        },
      },
      { extends: true, test: { name: "alone", include: ALONE, maxWorkers } },
      {
        extends: true,
        test: {
          name: "postgres",
          include: [POSTGRES, ...ON_EITHER],
          globalSetup: "test/postgres/setup.ts",
          env: { HAWSER_SECRET: "the key of the tests' stores" },
          testTimeout: 60_000,
        },
      },
      { extends: true, test: { name: "browser", include: [BROWSER], testTimeout: 60_000 } },
      { extends: true, test: { name: "install", include: [INSTALL], testTimeout: 300_000 } },
      // These need other languages' tools.
      {
        extends: true,
        test: { name: "interop", include: [INTEROP, COMMERCE], exclude: ["**/node_modules/**"], testTimeout: 300_000 },
      },
    ],
  },
});
