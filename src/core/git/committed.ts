import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { digestOf, entryAt } from "../os/entries.ts";
import { findRepository } from "./finder.ts";
import { readGit } from "./git.ts";

const MOST_COMMITS = 60;

/** The ids that git could have given a work tree's file: as it is, with CRLF converted, or as a pointer of LFS. */
export function* blobIdsOf(content: Buffer, like: string): Generator<string> {
  const idOf = (bytes: Buffer): string =>
    process
      .getBuiltinModule("node:crypto")
      .createHash(like.length > 40 ? "sha256" : "sha1")
      .update(`blob ${bytes.length}\0`)
      .update(bytes)
      .digest("hex");
  yield idOf(content);
  if (content.includes("\r\n")) yield idOf(Buffer.from(content.toString("latin1").replaceAll("\r\n", "\n"), "latin1"));
  const digest = digestOf([content]);
  yield idOf(Buffer.from(`version https://git-lfs.github.com/spec/v1\noid sha256:${digest}\nsize ${content.length}\n`));
}

/** Tells whether git can bring content back. A blob that is only in the index, or dangles, does not count. */
export class CommittedContent {
  readonly #since: number;
  /** By work tree, the commits whose files have been listed, and their blobs. */
  readonly #known = new Map<string, { readonly commits: Set<string>; readonly blobs: Set<string> }>();

  /** The work trees that need no second search for commits. None while a command may still make some. */
  readonly #searched: Set<string> | undefined;

  /** Where `HEAD` has been since that time counts too. */
  constructor(since: number, { hasCommandEnded = false } = {}) {
    this.#since = since;
    this.#searched = hasCommandEnded ? new Set() : undefined;
  }

  has(path: string, content: Buffer): boolean {
    const repository = findRepository(dirname(path), {});
    if (!repository) return false;
    const { root, gitFolder } = repository;
    const { commits, blobs } = this.#known.get(root) ?? { commits: new Set<string>(), blobs: new Set<string>() };
    this.#known.set(root, { commits, blobs });
    const isListed = (): boolean => {
      for (const id of blobIdsOf(content, commits.values().next().value ?? "")) if (blobs.has(id)) return true;
      return false;
    };
    if (commits.size > 0 && isListed()) return true;
    if (this.#searched?.has(root)) return false;
    for (const commit of this.#commitsOf(root, gitFolder).filter((each) => !commits.has(each))) {
      commits.add(commit);
      for (const row of readGit(root, ["ls-tree", "-rz", commit]) ?? []) blobs.add(row.split(/[ \t]/)[2] ?? "");
      if (isListed()) return true;
    }
    this.#searched?.add(root);
    return false;
  }

  /** The likeliest first. A stash's third parent holds its untracked files. */
  #commitsOf(root: string, gitFolder: string): string[] {
    const log = join(gitFolder, "logs/HEAD");
    const moves = entryAt(log)?.isFile() ? readFileSync(log, "latin1").matchAll(/^(\w+) (\w+) .*> (\d+) /gm) : [];
    const visited = [...moves].flatMap(([, from = "", to = "", time]) =>
      Number(time) >= Math.floor(this.#since / 1000) ? [from, to] : [],
    );
    const ids = (...args: string[]): string[] => readGit(root, args)?.join(" ").match(/\w+/g) ?? [];
    const tips = ids("log", "--no-walk", "--format=%H", "--ignore-missing", "HEAD", "ORIG_HEAD", "--branches");
    const stashes = ids("log", "--walk-reflogs", "-5", "--format=%H %P", "refs/stash", "--");
    return [...new Set([...visited, ...tips.slice(0, 1), ...stashes, ...tips])].slice(0, MOST_COMMITS);
  }
}
