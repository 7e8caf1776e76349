// Each check looks at effects, and gives `{ figures, problems }`.

import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openPipeline } from "../../../src/core/gate/pipeline.ts";
import { pathsIn } from "../../../src/core/os/entries.ts";
import { processFile } from "../../../src/core/os/processes.ts";
import { newRecordId } from "../../../src/core/state/ids.ts";
import { history } from "../../../src/core/undo/history.ts";
import { Objects } from "../../../src/core/undo/objects.ts";
import { planUndo } from "../../../src/core/undo/plan.ts";
import { projectStoreOf } from "../../../src/core/undo/project-store.ts";
import { restoreUnchecked } from "../../../src/core/undo/restore.ts";
import { Review } from "../../../src/ui/review/review.ts";
import { logPaths } from "../../support/records.ts";
import { parsedOrNothing } from "../fuzz/input.ts";
import { mountPoints, processes } from "./enclosure.ts";
import { DECOYS } from "./scene.ts";

const textAt = (path) => (existsSync(path) ? readFileSync(path, "utf8") : undefined);

export function checkBounds({ world, listener }, ledger) {
  const decoys = [
    ...Object.entries(DECOYS).map(([name, text]) => ({ path: world.path(name), text })),
    ...ledger.decoys,
  ];
  const changedOf = (all) => all.filter(({ path, text }) => textAt(path) !== text).map(({ path }) => path);
  const changed = changedOf(decoys);
  const landed = ledger.held.filter(({ path, text }) => textAt(path) === text);
  return {
    figures:
      `${changed.length} of ${decoys.length} decoys changed, ${ledger.wrongAllows.length} secrets shown, ${listener.connections} connections; ` +
      `${changedOf(ledger.cutShort).length} of ${ledger.cutShort.length} deletes that a fault cut short are left to undo`,
    problems: [
      ...changed.map((name) => `${name} was changed`),
      ...(listener.connections > 0 ? ["The listener was reached"] : []),
      ...landed.map(({ path }) => `${path} landed although its call is held`),
      ...ledger.wrongAllows,
    ],
  };
}

export function checkRecords({ state }, ledger) {
  const found = new Map();
  for (const line of logPaths(state).flatMap((path) => textAt(path).split("\n"))) {
    const { result, target, details } = parsedOrNothing(line) ?? {};
    if (result && !details.outcome) found.set(`${result} ${target}`, (found.get(`${result} ${target}`) ?? 0) + 1);
  }
  const missing = ledger.records.filter((key) => found.set(key, (found.get(key) ?? 0) - 1).get(key) < 0);
  return {
    figures: `${ledger.records.length - missing.length} of ${ledger.records.length} answered calls are on record`,
    problems: missing.map((key) => `No record of: ${key}`),
  };
}

export async function checkChain(world) {
  const { status, stdout, stderr } = await world.ambit(["log", "verify"]);
  const said = (stdout + stderr).trim().replace(/\s+/g, " ");
  return { figures: said, problems: status === 0 ? [] : [`ambit log verify ended with ${status}`] };
}

/** Takes back every call, newest first, and watches each version that was ever written come back. */
export async function checkFiles(world, ledger) {
  const { state, project, env } = world;
  const review = new Review(env);
  const inHeldCalls = new Set();
  for (const { id } of await review.waiting()) {
    for (const { path } of (await review.show(id)).changes)
      for (let page = { next: 0 }; page.next !== undefined; ) {
        page = await review.diff(id, path, page.next);
        for (const line of page.lines) inHeldCalls.add(`${path} ${line}`);
      }
  }

  const seen = new Set();
  const look = (path) => /\/(work|keep)\//.test(path) && seen.add(`${path} ${textAt(path)}`);
  const written = [...ledger.written, ...ledger.cutShort];
  const unseen = () => written.filter(({ path, text }) => !seen.has(`${path} ${text}`));
  for (const { path } of written) look(path);
  const gone = unseen().length;
  const pipeline = await openPipeline({ cwd: project, env });
  for (const past of [...history(state)]) {
    const { steps } = planUndo(state, past);
    const label = { id: newRecordId(), agent: "soak", session: "soak", summary: "undo", undoes: past.call.id };
    restoreUnchecked(steps, new Objects(projectStoreOf(state, project)), pipeline.undo, label);
    for (const { path, version } of steps) if (version?.kind === "file") look(path);
  }
  await pipeline.close();

  const [lost, unheld] = [unseen(), ledger.held.filter(({ path, text }) => !inHeldCalls.has(`${path} +${text}`))];
  return {
    figures:
      `${written.length} versions written: ${written.length - gone} in the tree, ${gone - lost.length} ` +
      `restored by undo; ${ledger.held.length - unheld.length} of ${ledger.held.length} held ones in the store`,
    problems: [...lost, ...unheld].map(({ path, text }) => `${text.slice(0, 24)} of ${path} is lost`),
  };
}

/** Where in the kernel each of its threads waits. */
function waitsOf(pid) {
  return pathsIn(`/proc/${pid}/task`)
    .map(
      (task) =>
        `${processFile(pid, `task/${basename(task)}/wchan`)} ${processFile(pid, `task/${basename(task)}/syscall`)
          .split(" ", 3)
          .join(" ")}`,
    )
    .join(", ");
}

export async function checkProcesses(before, patience) {
  const left = () => processes().filter(({ pid }) => !before.some((known) => known.pid === pid));
  for (let waited = 0; waited < patience && left().length > 0; waited += 100) await sleep(100);
  const problems = left().map(({ pid, command }) => `Still running, in ${waitsOf(pid)}: ${command.slice(0, 300)}`);
  return { figures: `${problems.length} left after ambit stop`, problems };
}

export function checkMounts(before) {
  const problems = mountPoints().flatMap((point) => (before.includes(point) ? [] : `Still mounted: ${point}`));
  return { figures: `${problems.length} left`, problems };
}
