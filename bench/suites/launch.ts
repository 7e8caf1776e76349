import { rmSync } from "node:fs";
import { CLIENTS } from "../../src/tools/verify/clients/clients.ts";
import { driveClient } from "../../src/tools/verify/clients/drive.ts";
import { clientsPath } from "../../test/support/clients.ts";
import { AMBIT, makeWorld } from "../../test/support/world.ts";
import { median, type Row } from "../measure.ts";

const [ROUNDS, CALLS] = [3, 8];
const launching = (argv: readonly string[]): string[] => [process.execPath, AMBIT, "launch", "--", ...argv];
const WAYS = [
  { name: "unguarded", hasHook: false },
  { name: "with the hook", hasHook: true },
  { name: "launched", hasHook: false, wrap: launching },
  { name: "launched, with the hook", hasHook: true, wrap: launching },
];

/** The real Claude Code, timed as its model meets it: from one tool's result to the next. */
export default async function* launch(): AsyncGenerator<Row> {
  const PATH = clientsPath();
  const { read, write, shell } = CLIENTS["claude-code"].tools;
  for (const count of [1000, 100_000]) {
    const files = Object.fromEntries(Array.from({ length: count }, (_, n) => [`src/${n % 500}/${n}.js`, ""]));
    const world = makeWorld({ files: { ...files, "a.txt": "text" } });
    const works = {
      start: [read(world.path("a.txt"))],
      read: Array.from({ length: CALLS }, (_, n) => read(world.path(`src/${n}/${n}.js`))),
      write: Array.from({ length: CALLS }, (_, n) => write(world.path(`out/${n}.txt`), "text")),
      command: Array.from({ length: CALLS }, () => shell("ls src/1")),
    };
    const steps = Object.entries(works).flatMap(([work, calls]) => calls.map((call) => ({ work, call })));
    const times = new Map<string, number[]>();
    try {
      await world.ambit(["init", "--host", "claude-code", "--no-trial", "--yes"]);
      const hooked = world.read("~/.claude/settings.json");
      for (let round = 0; round < ROUNDS; round++) {
        for (const { name, hasHook, wrap } of WAYS) {
          world.write("~/.claude/settings.json", hasHook ? hooked : "{}");
          rmSync(world.path("out"), { recursive: true, force: true });
          let last = performance.now();
          const onResult = (index: number, result: string): void => {
            if (/error|Ambit:/i.test(result)) throw new Error(result);
            const [key, now] = [`${steps[index]?.work} ${name}`, performance.now()];
            times.set(key, [...(times.get(key) ?? []), (now - last) * 1000]);
            last = now;
          };
          const calls = steps.map(({ call }) => call);
          await driveClient("claude-code", { ...world, env: { ...world.env, PATH }, calls, wrap, onResult });
        }
      }
    } finally {
      await world.remove();
    }
    for (const work of Object.keys(works)) {
      const timeOf = (name: string): number => median(times.get(`${work} ${name}`) ?? []);
      for (const { name } of WAYS.slice(1))
        yield {
          work: `${work}, ${name}, ${count} files`,
          beside: "unguarded",
          ours: timeOf(name),
          theirs: timeOf("unguarded"),
        };
    }
  }
}
