import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { makeWorld } from "../../../../test/support/world.ts";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import { isStricter } from "../../../core/model/decision.ts";
import { splitWords } from "../../../core/policy/command-rules.ts";
import { diffPolicies } from "./diff.ts";

const world = makeWorld();
afterAll(world.remove);
const load = (policy) => loadPolicy({ policy, cwd: world.project, env: world.env, layersAbove: [] });
const diff = async (before, after) => diffPolicies(await load(before), await load(after));
const directions = (differences) => [...new Set(differences.map(({ direction }) => direction))].sort();

describe("no change in meaning", () => {
  test.each([
    ["another order", { allow: { read: ["a", "b"] } }, { allow: { read: ["b", "a"] } }],
    [
      "a redundant rule",
      { allow: { read: ["a"], spawn: ["git"] } },
      { allow: { read: ["a", "a/b/*.ts"], spawn: ["git", "git log"] } },
    ],
    ["braces spelled out", { allow: { write: ["{a,b}/*.ts"] } }, { allow: { write: ["a/*.ts", "./b/*.ts"] } }],
    ["a grant under a ban", { deny: { read: ["a"] } }, { allow: { read: ["a/b"] }, deny: { read: ["a"] } }],
    ["ports spelled out", { allow: { network: ["a.test"] } }, { allow: { network: ["a.test:80", "A.test:443"] } }],
    [
      "a range in halves",
      { allow: { network: ["10.0.0.0/8"] } },
      { allow: { network: ["10.0.0.0/9", "10.128.0.0/9"] } },
    ],
    [
      "a preset's own rule",
      { extends: "coding" },
      { extends: ["ci", "coding"], allow: { spawn: ["gh pr"], delete: ["dist/**"] } },
    ],
    ["a default spelled out", {}, { otherwise: "deny", audit: { reads: "summary" }, undo: { maxDays: 14 } }],
    [
      "a setting that another covers",
      { sandbox: { env: ["A_*"] }, undo: { skip: ["a"] } },
      { sandbox: { env: ["A_*", "A_B"] }, undo: { skip: ["a", "a/*.o"] } },
    ],
  ])("%s", async (_name, before, after) => expect(await diff(before, after)).toEqual([]));
});

describe("one direction, and the other when swapped", () => {
  const hook = { webhook: "https://hooks.example.com/secret-path" };
  test.each([
    ["otherwise", {}, { otherwise: "ask" }],
    ["extends", { extends: "review" }, { extends: "ci" }],
    [
      "an exception",
      { allow: { read: "." }, deny: { read: "**/*.key" } },
      { allow: { read: "." }, deny: { read: [{ match: "**/*.key", except: "t/pub*" }] } },
    ],
    ["only where two globs meet", { allow: { read: "a*" }, deny: { read: "*z" } }, { allow: { read: "a*" } }],
    ["a question lifted", { extends: "coding", ask: { spawn: "rm -rf" } }, { extends: "coding" }],
    ["trust", { allow: { spawn: "make" } }, { allow: { shell: "make" } }],
    ["what the session made", {}, { allow: { delete: "$CREATED" } }],
    [
      "a ban that held for a trusted command",
      { allow: { shell: "make" }, deny: { read: "~/a" } },
      { allow: { shell: "make" } },
    ],
    ["a ban on a tool with known effects", { deny: { tool: "files/*" } }, {}],
    ["a tool's mapping", {}, { tools: { "a/b": { read: "path" } } }],
    ["a mapped argument", { tools: { "a/b": { read: "x", write: "y" } } }, { tools: { "a/b": { read: "x" } } }],
    ["a described program", {}, { programs: { mytool: { operands: "read..." } } }],
    ["a variable", {}, { sandbox: { env: ["AWS_*"] } }],
    ["a server", {}, { sandbox: { servers: ["make"] } }],
    ["undo.output", {}, { undo: { output: ["out"] } }],
    ["undo.skip", { undo: { skip: ["*.o"] } }, { undo: { skip: ["**/*.o"] } }],
    ["undo.maxDays", {}, { undo: { maxDays: 1 } }],
    ["audit.reads", {}, { audit: { reads: { sample: 0.1 } } }],
    ["an alert", { alerts: [hook] }, { alerts: [{ ...hook, on: ["denied"] }] }],
    ["a freeze", { alerts: [{ freeze: { after: 5 } }] }, { alerts: [{ freeze: { after: 50 } }] }],
  ])("%s", async (_name, narrow, wide) => {
    const differences = await diff(narrow, wide);
    expect(directions(differences)).toEqual(["wider"]);
    expect(JSON.stringify(differences)).not.toContain("secret-path");
    expect(directions(await diff(wide, narrow))).toEqual(["narrower"]);
  });
});

const sequences = (items, longest) =>
  longest === 0 ? [[]] : [[], ...items.flatMap((item) => sequences(items, longest - 1).map((rest) => [item, ...rest]))];
const joined = (parts, joint, minLength = 1, maxLength = 3) =>
  fc.array(fc.constantFrom(...parts), { minLength, maxLength }).map((each) => each.join(joint));

const KINDS = {
  read: {
    rule: joined(["a", "b", "*", "**", "a*", "*b", "?", "[ab]", "[!a]b", "*a*", "{a,ab}"], "/"),
    targets: sequences(["a", "b", "c", "ab", "cb", "ca", "ac"], 3).map((names) => names.join("/")),
    verdicts: (policy, target) =>
      [false, true, undefined].map((kind) => policy.path("read", world.path(target), kind).verdict),
  },
  spawn: {
    rule: fc
      .tuple(fc.constantFrom("git", "git", "*", "g*"), joined(["a", "b", "*", "a*", "*b", "-f", "-r", "-rf"], " ", 0))
      .map((each) => each.join(" ")),
    targets: ["git", "go", "rm", "./git"].flatMap((program) =>
      sequences(["a", "b", "ab", "c", "-f", "-r", "-rf"], 3).map((args) => [program, ...args].join(" ")),
    ),
    verdicts: (policy, target) => [policy.command("spawn", splitWords(target)).verdict],
  },
  network: {
    rule: fc
      .tuple(
        fc.constantFrom(
          "*",
          "a.test",
          "*.test",
          "*.a.test",
          "b.a.test",
          "localhost",
          "127.0.0.1",
          "10.0.0.0/8",
          "10.1.0.0/16",
          "0.0.0.0/0",
          "8.0.0.0/6",
        ),
        fc.constantFrom("", "", ":443", ":22", ":*"),
      )
      .map((each) => each.join("")),
    targets:
      "a.test c.test b.a.test c.a.test c.org localhost a.localhost 127.0.0.1 127.0.0.9 10.1.2.3 10.9.9.9 9.1.1.1 200.1.1.1 192.168.0.1 [::1]"
        .split(" ")
        .flatMap((host) => [80, 443, 22, 99].map((port) => `${host}:${port}`)),
    verdicts: (policy, target) => [policy.network(target).verdict],
  },
  tool: {
    rule: joined(["a", "b", "*", "a*", "*b"], "/", 1, 2),
    targets: sequences(["a", "b", "c", "ab", "ac", "cb"], 2)
      .slice(1)
      .map((names) => names.join("/")),
    verdicts: (policy, target) => [policy.tool(target).verdict],
  },
};

describe.each(Object.entries(KINDS))("%s rules against brute force", (op, { rule, targets, verdicts }) => {
  const entry = fc.record({
    verdict: fc.constantFrom("allow", "allow", "ask", "deny"),
    match: rule,
    except: fc.array(rule, { maxLength: 1 }),
    // Most rules are in both, as in a real change, so that what differs is easy to miss.
    sides: fc.constantFrom([0, 1], [0, 1], [0, 1], [0], [1]),
  });
  const otherwise = fc.constantFrom(["deny", "deny"], ["deny", "deny"], ["ask", "ask"], ["deny", "ask"]);

  test("no change is missed, and each example is true", { timeout: 600_000 }, async () => {
    const property = fc.asyncProperty(
      fc.array(entry, { minLength: 1, maxLength: 6 }),
      otherwise,
      async (entries, defaults) => {
        const [before, after] = await Promise.all(
          defaults.map((otherwise, side) => {
            const rules = (verdict) => ({
              [op]: entries
                .filter((each) => each.verdict === verdict && each.sides.includes(side))
                .map(({ match, except }) => ({ match, except })),
            });
            return load({ otherwise, allow: rules("allow"), ask: rules("ask"), deny: rules("deny") });
          }),
        );
        const differences = diffPolicies(before, after).filter(({ subject }) => subject === op);
        const changes = (target) => {
          const now = verdicts(after, target);
          return verdicts(before, target).map((old, index) => [old, now[index]]);
        };
        const found = targets.flatMap(changes).filter(([old, now]) => old !== now);
        for (const direction of new Set(found.map(([old, now]) => (isStricter(old, now) ? "wider" : "narrower")))) {
          expect(directions(differences)).toContain(direction);
        }
        for (const { example } of differences.filter(({ example }) => op === "read" || !example.when)) {
          expect(changes(example.target)).toContainEqual([example.before, example.after]);
        }
      },
    );
    await fc.assert(property, { seed: 1, numRuns: Number(process.env.AMBIT_PROPERTY_RUNS ?? 120) });
  });
});
