import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { testWorld } from "../../../../test/support/world.ts";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import { makeWorld } from "../world/world.ts";
import { Bounds } from "./bounds.ts";
import { intentOf } from "./intent.ts";
import { globExpression, instanceOf } from "./naive-glob.ts";

const segment = fc.constantFrom("a", "b.log", ".env", "*", "*.log", "**", "?", "[ab]", "[!a]*", "a*", "\\[x\\]");
const pattern = fc.array(segment, { minLength: 1, maxLength: 3 }).map((segments) => segments.join("/"));
const name = fc.constantFrom("a", "b", "b.log", ".env", "ab", "[x]");
const path = fc.array(name, { minLength: 1, maxLength: 4 }).map((names) => names.join("/"));

test("an instance of a pattern matches it", () => {
  fc.assert(
    fc.property(pattern, fc.array(name, { maxLength: 2 }), (glob, between) =>
      globExpression(`/${glob}`, false).test(instanceOf(`/${glob}`, "word", between)),
    ),
    { seed: 1 },
  );
});

test("the naive reading, the matcher, and the matcher on the re-rooted policy agree", async () => {
  const { root, project, env } = testWorld();
  const rule = fc.tuple(fc.constantFrom("", "~/", "../"), pattern).map((parts) => parts.join(""));
  const rules = fc.array(rule, { maxLength: 3 });
  let made = 0;
  await fc.assert(
    fc.asyncProperty(rules, rules, fc.array(path, { minLength: 20, maxLength: 20 }), async (allowed, denied, paths) => {
      const real = await loadPolicy({
        policy: { allow: { read: allowed }, deny: { read: denied } },
        cwd: project,
        env,
      });
      const intent = intentOf(real);
      const world = makeWorld(intent, join(root, `world [${made++}]`));
      const copy = await loadPolicy({ policy: world.policyFile, cwd: world.project, env: world.env });
      const naive = new Bounds(intent, world);
      for (const start of ["project", "home"]) {
        for (const below of paths) {
          const { verdict } = real.path("read", `${real[start]}/${below}`, false);
          expect(naive.file("read", `${world[start]}/${below}`).verdict, below).toBe(verdict);
          expect(copy.path("read", `${world[start]}/${below}`, false).verdict, below).toBe(verdict);
        }
      }
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("the code that derives, observes and judges takes nothing but types from the guard", () => {
  const folder = join(import.meta.dirname, "..");
  const sources = readdirSync(folder, { recursive: true }).filter((file) =>
    /^(bounds|probes|run|world)\/.*(?<!\.test)\.ts$/.test(file),
  );
  // `on-demand.ts` only loads a library.
  const borrowing = sources.filter((file) =>
    /^import (?!type)[^;]*from "(\.\.\/)+(core\/(policy(?!\/conditions\/on-demand)|shell|decide|gate|files|network|sandbox|supervisor|run|os\/resolve)|doors\/library)\b/m.test(
      readFileSync(join(folder, file), "utf8"),
    ),
  );
  expect(sources.length).toBeGreaterThan(20);
  expect(borrowing).toEqual([]);
});

test("a world's project is not covered by $TEMP, also where the real one lies elsewhere", () => {
  const grant = (match, pattern) => ({
    verdict: "allow",
    op: "read",
    match,
    origin: "",
    patterns: [pattern],
    except: [],
  });
  const intent = { rules: [grant("$TEMP", "/tmp"), grant(".", ".")], otherwise: "deny" };
  const bounds = new Bounds(intent, { home: "/tmp/world/home", project: "/tmp/world/home/app" });
  const cited = ["/tmp/world/home/app/a", "/tmp/world/home/a", "/tmp/a"].map(
    (file) => bounds.file("read", file).rule?.match,
  );
  expect(cited).toEqual([".", undefined, "$TEMP"]);
});
