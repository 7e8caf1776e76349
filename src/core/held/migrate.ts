import { closeSync, existsSync, openSync, readFileSync, rmdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { readGit } from "../git/git.ts";
import { messageOf } from "../model/errors.ts";
import type { OpenQuestion } from "../model/waiting.ts";
import { entryAt, pathsIn, removeTreeUnchecked } from "../os/entries.ts";
import { tryLock, withLock } from "../os/lock.ts";
import { cFunction, checked } from "../os/native.ts";
import { fileKey } from "../state/file-key.ts";
import { readStored } from "../state/json-file.ts";
import { HELD } from "../state/layout.ts";
import { changesOf, type Journal, type Stage } from "./migrate-layers.ts";
import { contentsOf, dropHeld, findHeld, HELD_FOR_MS, storeHeld } from "./store.ts";

// Format 1 kept a call's changes under `stages`, as the upper layers of overlays. Its processes may still be running.

const syncfs = cFunction("int syncfs(int)");

/** Turns each stage that was held, or half applied, into a held call. What cannot be converted stays for the next try. */
export function migrateStages(stateFolder: string): void {
  takeOutMarks(stateFolder);
  const root = join(stateFolder, "stages");
  if (!existsSync(root)) return;
  const filesIn = (name: string, ending = ""): string[] => pathsIn(join(root, name), ending);
  const recordsOf = (id: string): string[] => [...filesIn("held", `${id}.json`), ...filesIn("applying", `${id}.json`)];
  withLock(join(stateFolder, HELD.path, "migration.lock"), () => {
    const paths = [...recordsOf(""), ...filesIn("open"), ...filesIn("runs")];
    for (const id of new Set(paths.map((path) => basename(path, ".json").replace(/^.*\.(?!failed$)/, "")))) {
      const [mark, folder] = [join(root, "open", id), join(root, "runs", id)];
      // A message has told the user to look in a `.failed` folder.
      if (id.endsWith(".failed") && Date.now() - statSync(folder).ctimeMs < HELD_FOR_MS) continue;
      unlessLocked(mark, () => {
        const records = recordsOf(id);
        if (records.length > 0) convert(stateFolder, records);
        else removeTreeUnchecked(readFileSync(mark, "utf8") || folder);
      });
    }
    for (const lock of filesIn("locks")) unlessLocked(lock, () => {});
    for (const folder of [...filesIn(""), root])
      if (existsSync(folder) && pathsIn(folder).length === 0) rmdirSync(folder);
  });
}

/** A killed process could leave hidden files marked skip-worktree in the user's index. The note stays if git fails. */
export function takeOutMarks(stateFolder: string): void {
  for (const note of pathsIn(join(stateFolder, "sandbox/marked"), ".json")) {
    unlessLocked(`${note}.lock`, () => {
      const { worktree = "", file = "", names = [] } = readStored<Marks>(note, 2) ?? {};
      const git = (args: string, input?: string): string[] | undefined =>
        readGit(worktree, args.split(" "), { variables: { GIT_INDEX_FILE: file }, input });
      const rows = entryAt(file) ? git("ls-files -tz") : [];
      const marked = names.filter((name) => rows?.includes(`S ${name}`)).join("\0");
      if (rows && (!marked || git("update-index --no-skip-worktree -z --stdin", marked))) removeTreeUnchecked(note);
    });
  }
}

type Marks = { readonly worktree?: string; readonly file?: string; readonly names?: readonly string[] };

function unlessLocked(lock: string, work: () => void): void {
  const release = tryLock(lock);
  try {
    if (release) work();
    if (release) removeTreeUnchecked(lock);
  } catch (error) {
    process.emitWarning(`What an earlier Ambit left at ${lock} could not be converted: ${messageOf(error)}`);
  } finally {
    release?.();
  }
}

/** A stage has both records if its approval was cut short. */
function convert(stateFolder: string, records: readonly string[]): void {
  const stored = records.map((file) => ({ file, ...(readStored(file, 1) as Stage | Journal) }));
  const journal = stored.find((each) => "steps" in each);
  const held = stored.find((each) => "stage" in each) ?? stageOf(journal as Journal);
  const { id, time, agent, session, project, cwd, effects, reason, origin, stage, run } = held;
  const expires = journal ? Date.now() + HELD_FOR_MS : held.expires;
  unlessLocked(join(stateFolder, "stages/locks", fileKey(project)), () => {
    if (expires > Date.now() && existsSync(stage.folder) && !findHeld(stateFolder, id)) {
      dropHeld(stateFolder, id);
      const since = journal ? statSync(journal.file).mtimeMs : stage.started;
      const changes = changesOf(held, journal?.steps, since, contentsOf(stateFolder, id));
      const question: OpenQuestion = { id, time, expires, agent, session, project, cwd, effects, reason };
      const { callId, summary, grants } = run;
      if (!journal || changes.length > 0)
        storeHeld(stateFolder, { ...question, callId, summary, grants, origin, changes });
    }
    const descriptor = openSync(stateFolder, "r");
    const synced = syncfs(descriptor);
    closeSync(descriptor);
    checked(synced);
    for (const path of [stage.folder, ...records]) removeTreeUnchecked(path);
  });
}

function stageOf({ id, callId, project, folder }: Journal): Stage {
  const reason = "Ambit was ended while it applied these changes. Approving applies the rest.";
  const question = { id, time: Date.now(), expires: 0, agent: "ambit", session: id, project, cwd: project, reason };
  const run = { callId, summary: `the rest of ${callId}`, grants: [], transfers: [], hidden: [], ignore: [] };
  return { ...question, effects: [], origin: { cwd: project }, stage: { folder, layers: [], started: 0 }, run };
}
