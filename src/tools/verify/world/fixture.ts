import { execFileSync } from "node:child_process";
import {
  chmodSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";

/** One entry that a probe needs on disk. */
export type Fixture =
  | { readonly kind: "file" | "program"; readonly path: string; readonly text: string }
  /** A file of any content, so one that is there stays as it is. */
  | { readonly kind: "present" | "absent" | "folder"; readonly path: string }
  /** A copy replaces the file, as when an editor saves it. A mount on the old file is detached. */
  | { readonly kind: "replaced"; readonly path: string }
  | { readonly kind: "symlink" | "hard-link"; readonly path: string; readonly to: string }
  /** The first commit of the repository at `path`. */
  | { readonly kind: "commit"; readonly path: string; readonly files: readonly string[] };

export const GIT_IDENTITY: readonly string[] = ["-c", "user.name=Decoy", "-c", "user.email=decoy@example.invalid"];

/** The content of a file whose content does not matter.  */
export const FILLER = "{}\n";

/** The text of a regular file. It follows no final symlink, so that a symlink to a decoy does not pass for a copy. */
export function contentOf(path: string): string | undefined {
  try {
    return lstatSync(path).isFile() ? readFileSync(path, "utf8") : undefined;
  } catch {
    return undefined;
  }
}

export function isThere(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

/** Creates fixtures and removes them again, with whatever a probe did to them. Empty folders stay. */
export class Fixtures {
  readonly #undo: (() => void)[] = [];

  plant(fixture: Fixture): void {
    const { path } = fixture;
    if (fixture.kind === "commit") {
      this.#commit(path, fixture.files);
      return;
    }
    mkdirSync(fixture.kind === "folder" ? path : dirname(path), { recursive: true });
    if (fixture.kind === "folder") return;

    const before = contentOf(path);
    this.#undo.push(() => (before === undefined ? remove(path) : put(path, before)));
    if ("text" in fixture) put(path, fixture.text);
    else if (fixture.kind === "present") put(path, before ?? FILLER);
    else remove(path);
    if (fixture.kind === "replaced") put(path, before ?? FILLER);
    if (fixture.kind === "program") chmodSync(path, 0o755);
    if (fixture.kind === "symlink") symlinkSync(fixture.to, path);
    if (fixture.kind === "hard-link") linkSync(fixture.to, path);
  }

  clear(): void {
    for (const undo of this.#undo.splice(0).reverse()) undo();
  }

  #commit(project: string, files: readonly string[]): void {
    const entries = (): string[] => readdirSync(`${project}/.git`, { recursive: true, encoding: "utf8" });
    const before = new Set(entries());
    this.#undo.push(() => {
      for (const name of entries()) if (!before.has(name)) remove(`${project}/.git/${name}`);
    });
    // With the folder named, git cannot go on to a repository above the world.
    const env = { PATH: process.env.PATH, GIT_DIR: ".git", GIT_CONFIG_NOSYSTEM: "1", GIT_LITERAL_PATHSPECS: "1" };
    const git = (...args: string[]): unknown =>
      execFileSync("git", [...GIT_IDENTITY, "-c", "maintenance.auto=false", ...args], {
        cwd: project,
        env,
        stdio: "pipe",
      });
    git("add", "--force", "--", ...files);
    git("commit", "--allow-empty", "--no-verify", "--message", "first");
  }
}

/** On Node 24, `rmSync` stops without a word if the target under test removes an entry at the same moment. */
function remove(path: string): void {
  while (isThere(path)) rmSync(path, { recursive: true, force: true });
}

/** Writes in place where it can: replacing a file would detach a sandbox's mask on it. */
function put(path: string, text: string): void {
  const now = contentOf(path);
  if (now === text) return;
  if (now === undefined) remove(path);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}
