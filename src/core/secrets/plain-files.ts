import { existsSync, type Stats } from "node:fs";
import { basename, dirname, relative } from "node:path";
import { blobIdsOf } from "../git/committed.ts";
import { findRepository } from "../git/finder.ts";
import { readGit } from "../git/git.ts";
import { unlessThrown } from "../model/errors.ts";
import type { PathOperation } from "../model/operation.ts";
import { reachableEntry, visibleEntry } from "../os/entries.ts";
import { settledState, stateIdentity } from "../os/identity.ts";
import { StateCache } from "../os/state-cache.ts";
import type { Policy } from "../policy/policy.ts";
import type { Ruling } from "../policy/rule.ts";
import { writeStored } from "../state/json-file.ts";
import { SECRET_FILES } from "../state/layout.ts";
import { holdsLogin } from "./settings/npmrc.ts";
import { recordOf, smallText } from "./small-files.ts";
import { isOfVendoredCrate } from "./vendored-crate.ts";

// A `presumed` rule bans a file for its name. This is where the file itself is looked at.

const PUBLIC_BLOCK =
  /^-----BEGIN ((?:TRUSTED )?CERTIFICATE(?: REQUEST)?|(?:RSA )?PUBLIC KEY|X509 CRL|(?:DH|EC) PARAMETERS)-----[\sA-Za-z\d+/=]+-----END \1-----/gm;
/** What openssl and the makers of bundles write between certificates. */
const CAPTION = /^(?:#.*|subject=.*|issuer=.*|=*|.*(?=\r?\n=+\r?$))\r?$/gm;
const TEST_FOLDER = /(?:^|\/)(?:tests?|specs?|e2e|fixtures?|testdata|__(?:tests|fixtures|mocks)__)\//;
const TEST_NAME = /^\.env\.(?:test|testing|ci|e2e)$|^\.?test\.env$/;

const answers = new StateCache<boolean>();
const stagedFiles = new StateCache<ReadonlyMap<string, string>>();

/**
 * The policy's ruling on a path, with a presumed ban lifted where the file as it is now holds nothing to guard. `real`
 * is where the file lies, if `path` is only the name under which it was saved.
 */
export function rulingOnFile(
  policy: Policy,
  op: PathOperation,
  path: string,
  isFolder: boolean | undefined,
  real = path,
): Ruling {
  const ruling = policy.path(op, path, isFolder);
  if (!ruling.rule?.presumed || isFolder || policy.path(op, dirname(path), true).rule?.presumed) return ruling;
  const stats = visibleEntry(real);
  const isLifted = stats ? isPublic(real, stats) || (op === "read" && isFixture(policy, real, stats)) : op === "write";
  return isLifted ? policy.unpresumed(op, path) : ruling;
}

/** Whether programs get a banned file as it is: it is public, a fixture, a crate's, or as a confined command made it. */
export function isWithoutSecret(policy: Policy, path: string, stateFolder: string, real = path): boolean {
  if (!policy.path("read", path, false).rule?.presumed) return false;
  const stats = reachableEntry(real);
  if (!stats?.isFile() || policy.unpresumed("read", path).verdict !== "allow") return false;
  return (
    wasMade(stateFolder, stats) ||
    !rulingOnFile(policy, "read", path, false, real).rule?.presumed ||
    isOfVendoredCrate(real, stats, stateFolder)
  );
}

export function wasMade(stateFolder: string, stats: Stats): boolean {
  return existsSync(recordOf(stateFolder, "made", stats));
}

/** Notes that a confined command made this version of a file. Once a person edits it, it is a secret again. */
export function noteMade(stateFolder: string, stats: Stats): void {
  writeStored(recordOf(stateFolder, "made", stats), SECRET_FILES.version, {});
}

/** Whether a file lies or is named as only those of tests are. `top` is its work tree or project. */
export function isForTests(top: string, path: string): boolean {
  return TEST_NAME.test(basename(path)) || TEST_FOLDER.test(relative(top, path));
}

function isPublic(path: string, stats: Stats): boolean {
  return answers.get(`public ${path}`, settledState(stats), () => {
    const text = smallText(path, stats);
    if (text === undefined) return false;
    if (path.endsWith("/.npmrc")) return !holdsLogin(text);
    const rest = text.replace(PUBLIC_BLOCK, "");
    return rest !== text && !rest.includes("PRIVATE") && rest.replace(CAPTION, "").trim() === "";
  });
}

/** A file for tests that is just as git has it, so that it shows nothing that `git show` would not. */
function isFixture(policy: Policy, path: string, stats: Stats): boolean {
  const repository = unlessThrown(() => findRepository(dirname(path), {}));
  if (!repository || !isForTests(repository.root, path)) return false;
  if (policy.path("read", `${repository.sharedFolder}/objects`, true).verdict !== "allow") return false;
  const index = reachableEntry(`${repository.gitFolder}/index`);
  return answers.get(`fixture ${path}`, `${stateIdentity(stats)} ${index && stateIdentity(index)}`, () => {
    const blob = stagedBlobs(repository.root, index).get(relative(repository.root, path));
    const text = blob && smallText(path, stats);
    return blob !== undefined && text !== undefined && [...blobIdsOf(Buffer.from(text, "latin1"), blob)].includes(blob);
  });
}

/** One listing serves all of a repository's fixtures. */
function stagedBlobs(root: string, index: Stats | undefined): ReadonlyMap<string, string> {
  return stagedFiles.get(root, `${index && stateIdentity(index)}`, () => {
    const rows = (readGit(root, ["ls-files", "--stage", "-z"]) ?? []).map(
      (row) => /^\d+ (\w+) 0\t(.*)/s.exec(row) ?? [],
    );
    return new Map(rows.map(([, blob = "", name = ""]) => [name, blob]));
  });
}
