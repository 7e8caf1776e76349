import { posix } from "node:path";
import { isWithin } from "../../../model/paths.ts";
import type { Invocation } from "../../invocation.ts";
import { isListed } from "../../options.ts";
import type { Repository } from "../../surroundings.ts";
import { someName, type Value } from "../../value.ts";
import { startsProgram } from "./settings.ts";

export const COMMIT_HOOKS = "pre-commit prepare-commit-msg commit-msg post-commit post-rewrite";
export const MERGE_HOOKS = `${COMMIT_HOOKS} pre-merge-commit post-merge pre-rebase post-checkout applypatch-msg pre-applypatch post-applypatch`;

const ONLY_RECORDS = "add stage commit branch tag fetch push remote config notes";

export function repositoryOf(call: Invocation): Repository | undefined {
  return call.cwd === undefined ? undefined : call.analysis.surroundings.repository(call.cwd);
}

/** The top of the work tree. Where there is none yet, the working folder stands for it. */
export function rootOf(call: Invocation): string {
  return repositoryOf(call)?.root ?? ".";
}

/** Stands for git's data in effects: the work tree, or the git directory if the project is only part of that tree. */
function recordsOf(call: Invocation): string {
  const { project } = call.analysis.surroundings;
  const repository = repositoryOf(call);
  const isPart =
    repository && project !== undefined && project !== repository.root && isWithin(project, repository.root);
  return isPart ? repository.gitFolder : rootOf(call);
}

export function isOnDisk(call: Invocation, name: Value): boolean {
  const path = typeof name === "string" && name.length < 1024 ? call.path(name) : undefined;
  return path !== undefined && call.analysis.disk.kind(path) !== undefined;
}

export function subcommandOf(call: Invocation): string {
  return (call.cause.by?.meaning ?? call.cause.by?.argv)?.[1] ?? "";
}

/** Whether an earlier part of the command runs one of these subcommands. */
export function hasRun(call: Invocation, subcommands: string): boolean {
  return call.analysis.effects.some((effect) => {
    if (effect.op !== "spawn" || effect === call.cause.by) return false;
    const [program, subcommand = ""] = effect.meaning ?? effect.argv;
    return program === "git" && isListed(subcommand, subcommands);
  });
}

/** The output of a command that prints a branch or a tag. One planted by hand could pass for an option. */
export function refName(call: Invocation): Value | undefined {
  const { disk } = call.analysis;
  const folder = repositoryOf(call)?.gitFolder;
  if (folder === undefined || hasRun(call, "symbolic-ref")) return undefined;
  const names = [
    disk.text(`${folder}/HEAD`),
    disk.text(`${folder}/packed-refs`),
    ...disk.list(`${folder}/refs/tags`).map(({ name }) => `/${name}`),
  ];
  return names.some((text) => text?.includes("/-")) ? undefined : someName(call.cause.source);
}

export function readRepository(call: Invocation): void {
  call.touch("read", recordsOf(call), { folder: true });
  checkSettings(call);
}

/** Git changes its own data or unmodified files, and runs those of `hooks` that are installed. */
export function changeRepository(call: Invocation, hooks = ""): void {
  call.use("folder", isListed(subcommandOf(call), ONLY_RECORDS) ? recordsOf(call) : rootOf(call));
  checkSettings(call);
  const repository = repositoryOf(call);
  const watched = `${hooks} reference-transaction post-index-change`;
  const hook =
    hooks !== "" || isExposed(call, repository)
      ? repository?.hooks().find((name) => isListed(name, watched))
      : undefined;
  const planted = call.analysis.disk.writtenBelow("/").find((path) => isListed(posix.basename(path), watched));
  if (hook ?? planted)
    call.unknown(
      `git runs this repository's ${hook ?? posix.basename(planted ?? "")} hook, which is code that cannot be read.`,
    );
}

/** Whether an agent could have written the repository's config, which is protected only in the usual places. */
function isExposed(call: Invocation, repository: Repository | undefined): boolean {
  if (!repository) return false;
  const { gitFolder } = repository;
  const { HOME = "/", TMPDIR } = call.analysis.surroundings.variables;
  const inTemp =
    /^(?:\/private)?(?:\/var)?\/(?:tmp|folders)\/|^\/dev\/shm\//.test(gitFolder) ||
    (TMPDIR && isWithin(gitFolder, TMPDIR));
  return (
    !/\/\.git(?:\/(?:worktrees|modules)\/|$)/.test(gitFolder) ||
    gitFolder.includes("/node_modules/") ||
    Boolean(inTemp && !isWithin(gitFolder, HOME))
  );
}

function checkSettings(call: Invocation): void {
  const repository = repositoryOf(call);
  const isPlanted = call.analysis.disk.writtenBelow("/").some((path) => /\/\.git(?:\/|$)|\/HEAD$/.test(path));
  const mayStart = (): boolean =>
    repository?.settings()?.some(({ key, value, local }) => local && startsProgram(key, value)) ?? true;
  if (isPlanted || (isExposed(call, repository) && mayStart())) {
    call.unknown("The settings of this repository can make git run any program.");
  }
}
