import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { logFile, logFiles } from "../../src/core/audit/layout.ts";
import { AuditLog } from "../../src/core/audit/log.ts";
import { guardedFs } from "../../src/core/files/fs.ts";
import { openPipeline } from "../../src/core/gate/pipeline.ts";
import type { Environment } from "../../src/core/os/places.ts";
import { newRecordId } from "../../src/core/state/ids.ts";
import { SESSION_INDEX } from "../../src/core/state/layout.ts";
import { Sessions } from "../../src/ui/review/sessions.ts";
import type { SessionName } from "../../src/ui/review/shapes.ts";
import { Undoing } from "../../src/ui/review/undoing.ts";
import { type Row, race } from "../measure.ts";

const [FILES, RECORDS, RECORDS_A_SESSION] = [5000, 1_000_000, 500];
const GOAL_MICROSECONDS = 1e6;

function fillLog(state: string, count: number): void {
  const log = new AuditLog(state);
  for (let turn = 0; turn < count; turn++) {
    const [session, isDenied] = [Math.floor(turn / RECORDS_A_SESSION), turn % 100 === 0];
    const project = `/home/user/project-${session % 7}`;
    log.append({
      id: newRecordId(),
      time: new Date(Date.now() - (RECORDS - turn) * 1000).toISOString(),
      agent: "claude-code",
      session: `4f9c1a7e-${session}`,
      op: "write",
      target: `${project}/src/file-${turn}.ts`,
      rule: isDenied ? "otherwise" : "allow write . (ambit.yaml:4)",
      verdict: isDenied ? "deny" : "allow",
      result: isDenied ? "denied" : "allowed",
      details: { project, cwd: project },
    });
  }
  log.close();
}

/** One call for each file, which leaves the most records. Half of the files are new. */
async function changeFiles(env: Environment, { session, project }: SessionName): Promise<void> {
  const text = (word: string): string => `export const ${word} = 1;\n`.repeat(40);
  const pathOf = (index: number): string => join(project, `module-${index % 50}`, `file-${index}.ts`);
  for (let index = 0; index < FILES; index++) {
    mkdirSync(join(pathOf(index), ".."), { recursive: true });
    if (index % 2) writeFileSync(pathOf(index), text("old"));
  }
  const pipeline = await openPipeline({ env, cwd: project, session, policy: { version: 1, extends: ["coding"] } });
  const fs = guardedFs(pipeline);
  for (let index = 0; index < FILES; index++) await fs.writeFile(pathOf(index), text("changed"));
  await pipeline.close();
}

export default async function* measure(): AsyncGenerator<Row> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "ambit-bench-")));
  const [state, name] = [join(home, ".state"), { session: "large", project: join(home, "project") }];
  const env = { HOME: home, AMBIT_HOME: state, PATH: process.env.PATH };
  const unindexed = (): Sessions => {
    rmSync(join(state, SESSION_INDEX.path), { recursive: true, force: true });
    return new Sessions(env);
  };
  const open = async (sessions: Sessions): Promise<void> => {
    if ((await sessions.show(name)).changes !== FILES) throw new Error("The session's changes were not all found.");
  };
  const list = async (sessions: Sessions, isPatient = false): Promise<void> => {
    const [latest] = (await sessions.list({ count: 50, isPatient })).sessions;
    if (latest?.changes !== FILES) throw new Error("The list does not begin with the session.");
  };
  const parseLog = (): void => {
    for (const file of logFiles(state))
      for (const line of readFileSync(logFile(state, file), "utf8").split("\n")) if (line) JSON.parse(line);
  };
  try {
    fillLog(state, RECORDS - FILES);
    await changeFiles(env, name);
    const [theirs = 0] = await race([parseLog], { rounds: 1, warmUp: 0 });
    const row = async (work: string, run: () => unknown, rounds = 5, hasGoal = true): Promise<Row> => {
      const before = process.cpuUsage();
      const [ours = 0] = await race([run], { rounds, warmUp: 0 });
      const { user, system } = process.cpuUsage(before);
      const goal = hasGoal ? `under a second: ${ours < GOAL_MICROSECONDS ? "met" : "MISSED"}; ` : "";
      const note = `${goal}${Math.round((user + system) / rounds / 1000)} ms of CPU`;
      return { work, beside: "parsing the million records", ours, theirs, note };
    };
    yield await row("open a session of 5,000 files, log never read", () => open(unindexed()));
    const first = unindexed();
    yield await row("list sessions, log never read: the latest", () => list(first), 1);
    yield await row("list sessions, log never read: the rest", () => list(first, true), 1, false);
    yield await row("list sessions", () => list(new Sessions(env)));
    yield await row("open a session of 5,000 files", () => open(new Sessions(env)));
    yield await row("one file's diff in it", () => first.diff(name, join(name.project, "module-1/file-1.ts")));
    yield await row("preview its undo", () => new Undoing(env).preview(name), 5, false);
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
