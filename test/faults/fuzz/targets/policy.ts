import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { openPipeline } from "../../../../src/core/gate/pipeline.ts";
import { fencedBlocks } from "../../../support/docs.ts";
import { REPOSITORY } from "../../../support/world.ts";
import { asRejection, mustNotAllow, mustNotHaveCrashed } from "../oracle.ts";

const OPERATIONS = ["read", "write", "delete", "network", "spawn", "shell", "tool"];
const RULE_PARTS =
  "a a/ * ** **/ ? [a-z] [!a] [ {a,b} {1..9} {, } ~/ ../ $TEMP $GIT \\ ! ( | @( . : :80 /8 [::1]".split(" ");

export function generator() {
  const inFolder = (folder) => readdirSync(join(REPOSITORY, folder)).map((name) => join(folder, name));
  const documents = [
    ...inFolder("presets").map((file) => readFileSync(join(REPOSITORY, file), "utf8")),
    ...inFolder("docs").flatMap((page) => (page.endsWith(".md") ? fencedBlocks(page, "yaml") : [])),
  ].filter((text) => /^version: 1/m.test(text));
  const oneRule = (random) => {
    const rule = Array.from({ length: 1 + random.below(5) }, () => random.pick([...RULE_PARTS, " "])).join("");
    return `version: 1\n${random.pick(["allow", "ask", "deny"])}:\n  ${random.pick(OPERATIONS)}:\n    - '${rule}'\n`;
  };
  return {
    sample(random) {
      const document = random.pick(documents);
      return { text: random.pick([document, JSON.stringify(parse(document)), oneRule(random)]) };
    },
    tokens: [...RULE_PARTS, "&a ", "*a", "<<: ", "!!binary ", "!!set ", "? ", "- ", "|\n", "---\n", ".inf", "null"],
    nests: [
      ["[", "]"],
      ["{a: ", "}"],
      ["{a,", "}"],
      ["(", ")"],
      ["*a", ""],
      ["**/a/", ""],
      ["- ", ""],
    ],
  };
}

export function open({ project, state, env }) {
  const policy = join(project, "fuzzed.yaml");
  const targets = { network: "a.invalid:443", spawn: "git push a", shell: "ls dir | wc", tool: "a/b" };
  const decideUnder = async (pipeline) => {
    const decide = (op, target) => pipeline.check({ op, target });
    for (const op of OPERATIONS)
      mustNotHaveCrashed(decide(op, targets[op] ?? `${"a/".repeat(20)}${"a".repeat(40)}`).reason);
    mustNotAllow(decide("read", `${state}/keys/audit.key`).verdict !== "deny", "Ambit's key can be read");
    mustNotAllow(decide("write", policy).verdict !== "deny", "The policy can be written");
    await pipeline.close();
    return "loaded";
  };
  return (text) => {
    writeFileSync(policy, text);
    return openPipeline({ policy, env, sandbox: false }).then(decideUnder, asRejection);
  };
}
