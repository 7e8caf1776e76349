// Each rule grants one package's folder. A third of the targets exist, a third are new, and a third match no rule.
import { createMongoAbility, subject } from "@casl/ability";
import { PolicyEngine } from "@microsoft/agent-governance-sdk";
import { createGuard } from "../../dist/index.js";
import { makeWorld } from "../../test/support/world.ts";
import { type Row, race } from "../measure.ts";

const TARGETS = 300;

export default async function* measure(): AsyncGenerator<Row> {
  for (const [count, target] of [
    [1000, 3],
    [10_000, 30],
  ] as const) {
    const world = makeWorld();
    const folders = Array.from({ length: count }, (_, index) => `packages/p${index}`);
    const paths = Array.from({ length: TARGETS }, (_, index) => {
      const path = `${index % 3 === 2 ? "vendor/lib" : folders[(index * 7919) % count]}/src/file${index}.ts`;
      world.write(index % 3 === 1 ? `${path}.old` : path, "");
      return path;
    });
    const guard = await createGuard({ policy: { allow: { read: folders } }, cwd: world.project, env: world.env });
    const casl = createMongoAbility(
      folders.map((folder) => ({ action: "read", subject: "File", conditions: { path: { $regex: `^${folder}/` } } })),
    );
    // Its fastest form: flat rules on dotted names, where `.*` covers all below.
    const dotted = (path: string): string => `read.${path.replaceAll("/", ".")}`;
    const microsoft = new PolicyEngine(folders.map((folder) => ({ action: `${dotted(folder)}.*`, effect: "allow" })));

    const deciders = [
      (path: string) => guard.check({ op: "read", target: path }).verdict === "allow",
      (path: string) => casl.can("read", subject("File", { path })),
      (path: string) => microsoft.evaluate(dotted(path)) === "allow",
    ];
    if (paths.some((path) => new Set(deciders.map((decide) => decide(path))).size > 1))
      throw new Error("They disagree.");
    const contenders = deciders.map((decide) => (turn: number) => decide(paths[turn % TARGETS]));
    const [ours, ...theirs] = await race(contenders, { batch: TARGETS, rounds: 15, warmUp: 10 });
    for (const [index, beside] of ["@casl/ability", "@microsoft/agent-governance-sdk"].entries()) {
      yield { work: `Path decision, ${count} rules`, beside, ours, theirs: theirs[index], target };
    }
    await guard.close();
    await world.remove();
  }
}
