import { constants, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { hiddenEntry, isMachineState } from "../decide/hidden-entry.ts";
import { unlessThrown } from "../model/errors.ts";
import { isToolsPart, isWithin, isWithinAny, selfAndAbove } from "../model/paths.ts";
import { namesMatcher, type Want } from "../model/want.ts";
import { reachableEntry } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import type { Policy } from "../policy/policy.ts";
import type { SupervisedCommand } from "./command.ts";
import { AT_FDCWD, accessAt } from "./kernel/libc.ts";

const [MOST_TOLD, MOST_REMEMBERED] = [200, 200_000];
/** Of the project's files that a command opens, this many small ones are searched for the names of variables. */
const [MOST_SEARCHED, LARGEST_SEARCHED] = [300, 128 << 10];
const NOT_OWN_CODE = /\/(node_modules|site-packages|vendor|\.git|\.github)\/|\.(md|lock)$/;
/** The folder of one tool, such as `.foo`, `.config/foo` or `.local/share/foo`. */
const TOOL_FOLDER = /^\/(\.config\/|\.local\/[^/]+\/|(?!\.config$|\.local(\/|$)))[^/]+$/;

/** Where a change would land: on a read-only mount, in the private home folder, or in the layer over a store. */
export type Landing = "read-only" | "home" | "layer";

/** Notices what one command wants of the machine and does not get, and passes that on to its session. */
export class Wants {
  /** The paths that are known to need no word. */
  readonly #plain = new Set<string>();
  readonly #told = new Set<string>();
  readonly #command: SupervisedCommand;
  readonly #tell: (want: Want) => void;
  readonly #withheld: RegExp;
  #searches: number;

  constructor(command: SupervisedCommand, tell: (want: Want) => void) {
    this.#command = command;
    this.#tell = tell;
    this.#withheld = namesMatcher(command.order.withheld);
    this.#searches = command.order.withheld.length > 0 ? MOST_SEARCHED : 0;
  }

  isPlain(path: string): boolean {
    return this.#plain.has(path);
  }

  /** Whether the command sees the entry at `real` as it is. Its `path` then needs no second look. */
  sees(path: string, real: string, isOpened: boolean): boolean {
    const { order, secrets, project } = this.#command;
    const { readable, writable } = order.trees;
    const isMounted = isWithinAny(real, writable) || isWithinAny(real, readable);
    if (!(isMounted ? secrets.isReadable(real) : isMachineState(real))) return false;
    const isSearched = this.#searches > 0 && isWithin(real, project.policy.project) && !NOT_OWN_CODE.test(real);
    if (isSearched && isOpened) this.#search(real);
    if ((isOpened || !isSearched) && this.#plain.size < MOST_REMEMBERED) this.#plain.add(path);
    return true;
  }

  /** The command did not find `real`, or found a mask. */
  missed(real: string): void {
    const entry = hiddenEntry(real, this.#command.project.policy);
    if (entry && !isWithinAny(entry, this.#command.order.agentFolders ?? [])) this.#want("read", entry);
  }

  /**
   * For a change outside the trees that the supervisor writes. False if it must be refused although its mount would
   * take it.
   */
  changes(path: string, place: Landing, isNewFolder: boolean): boolean {
    const { order, rules, secrets, project } = this.#command;
    const isPrivate = place !== "read-only";
    const { policy } = project;
    const isInHome = isWithin(path, policy.home);
    const isTemp = (folder: string): boolean => isWithin(path, folder) && !(isInHome && isWithin(policy.home, folder));
    if (isMachineState(path) || policy.temp.some(isTemp)) return true;
    if (place !== "layer" && isWithinAny(path, order.byName)) return true;
    const isInStore = isWithinAny(path, order.stores);
    // Under a layer lie the user's own files, and a secret among them must not be moved out from under its ban.
    const isSecret = place === "layer" && !isNewFolder && !secrets.isReadable(path);
    if (isPrivate && !isSecret && (isInStore || rules.mayWrite(path, isNewFolder))) return true;
    const isRuled = isSecret || (!isNewFolder && isRuledOut(path, policy));
    const leadsToStore = order.stores.some((store) => isWithin(store, path));
    if (!isPrivate || isRuled || !(leadsToStore || isToolsPart(path, policy.home))) {
      // Python tries to save compiled files beside each library, and goes on without them.
      if (!path.includes("/__pycache__") && couldChange(path)) this.#want("write", path);
      return !isPrivate;
    }
    const isNews = TOOL_FOLDER.test(path.slice(policy.home.length)) || reachableEntry(path)?.isFile();
    if (isNews && !leadsToStore) this.#want("private", path);
    else if (place === "layer" && !isNewFolder && !path.includes("/__pycache__"))
      this.#want("private", order.trees.readable.find((root) => isWithin(path, root)) ?? path);
    return true;
  }

  #search(path: string): void {
    const stats = reachableEntry(path);
    if (!stats?.isFile() || stats.size > LARGEST_SEARCHED) return;
    this.#searches--;
    const text = unlessThrown(() => readFileSync(onDisk(path), "latin1"));
    for (const name of text?.match(this.#withheld) ?? []) this.#want("variable", name);
  }

  #want(kind: Want["kind"], target: string): void {
    if (this.#told.size < MOST_TOLD && this.#told.size < this.#told.add(kind + target).size)
      this.#tell({ kind, target });
  }
}

/** In a folder of credentials, which the command does not see, a tool such as gcloud may still keep new files of its own. */
function isRuledOut(path: string, policy: Policy): boolean {
  const { rule } = policy.path("write", path, false);
  const isInHiddenFolder = policy.path("read", dirname(path), true).rule?.verdict === "deny";
  return rule !== undefined && (rule.builtIn === true || !isInHiddenFolder || reachableEntry(path) !== undefined);
}

/** Whether the user could make the change without Ambit. */
function couldChange(path: string): boolean {
  const nearest = [...selfAndAbove(path)].find(reachableEntry) ?? "/";
  return accessAt(AT_FDCWD, nearest, constants.W_OK) === 0;
}
