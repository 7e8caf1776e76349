import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { createGuard } from "../../dist/index.js";
import { type Row, race } from "../measure.ts";

const REPOSITORY = join(import.meta.dirname, "../..");
const [MEGABYTES, SECRETS, LEAST_RATE] = [200, 100, 200];
const exec = promisify(execFile);

export default async function* masking(): AsyncGenerator<Row> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "ambit-bench-")));
  const env = { PATH: process.env.PATH, HOME: home, AMBIT_HOME: join(home, "state") };
  // The search skips by the shortest value, so the shortest that is masked at all is among them.
  const values = Array.from({ length: SECRETS }, (_, n) =>
    randomBytes(48)
      .toString("base64")
      .slice(0, 8 + (n % 50)),
  );
  // Prose and code, with one value in each megabyte.
  const text = ["docs/architecture.md", "docs/sandbox.md", "src/core/policy/policy.ts"]
    .map((file) => readFileSync(join(REPOSITORY, file), "utf8"))
    .join("");
  const megabyte = Buffer.concat([Buffer.from(values[7] as string), Buffer.alloc(1e6, text)], 1e6);

  const projectWith = (name: string, known: readonly string[]): string => {
    const cwd = join(home, name);
    mkdirSync(cwd);
    writeFileSync(join(cwd, "ambit.yaml"), "version: 1\nextends: [coding]\n");
    writeFileSync(join(cwd, ".env"), known.map((value, n) => `TOKEN_${n}=${value}\n`).join(""));
    writeFileSync(join(cwd, "output"), Buffer.alloc(MEGABYTES * 1e6, megabyte));
    return cwd;
  };
  const projects = [projectWith("masked", values), projectWith("plain", [])];
  const guards = await Promise.all(projects.map((cwd) => createGuard({ policy: join(cwd, "ambit.yaml"), cwd, env })));
  const ambit = `${process.execPath} ${REPOSITORY}/bin/ambit.cjs`;
  const row = (work: string, [ours = 0, theirs = 0]: number[]): Row => ({
    work: `${MEGABYTES} MB through ${work}, ${SECRETS} secrets`,
    beside: "with no known value",
    ours,
    theirs,
    target: theirs / ((MEGABYTES / LEAST_RATE) * 1e6),
    note: `${Math.round((MEGABYTES * 1e6) / ours)} MB/s, start included; the goal is ${LEAST_RATE}`,
  });

  try {
    const sample = await guards[0]?.shell("head -c 100 output");
    if (!sample?.stdout.startsWith("[masked:TOKEN_7]")) throw new Error("The value was not masked.");
    const options = { rounds: 5, warmUp: 1 };
    const run = `${ambit} run --policy ambit.yaml -- cat output | cat >/dev/null`;
    yield row(
      "ambit run",
      await race(
        projects.map((cwd) => () => exec("sh", ["-c", run], { cwd, env })),
        options,
      ),
    );
    yield row(
      "guard.shell",
      await race(
        guards.map((guard) => () => guard.shell("cat output")),
        options,
      ),
    );
  } finally {
    await Promise.all(guards.map((guard) => guard.close()));
    await exec("sh", ["-c", `${ambit} stop`], { cwd: home, env });
    rmSync(home, { recursive: true, force: true });
  }
}
