import type { PathOperation } from "./operation.ts";

/** One consequence of a call. Paths are as the caller spelled them: `..` and symlinks are resolved later. */
export type Effect = PathEffect | TransferEffect | NetworkEffect | SpawnEffect | ToolEffect | UnknownEffect;

interface Caused {
  /** The part of a command that causes this effect. */
  readonly source?: string;
  /** The program that causes it. Redirects and expansions are the shell's own and have none. */
  readonly by?: SpawnEffect;
}

export interface PathEffect extends Caused {
  readonly op: PathOperation;
  readonly target: string;
  /**
   * By default an effect reaches one entry, and reading a folder is listing it.
   * `name` reads only what a listing of the parent would show; `tree` reaches everything below.
   */
  readonly reach?: "name" | "tree";
  /** Which entries of a tree the program visits. By default all, without following symlinks. */
  readonly walk?: Walk;
  /** Acts on a final symlink itself, not on what it points to. A delete always does. */
  readonly onLink?: boolean;
  /** The entry is or will be a folder, whatever is there now. */
  readonly folder?: boolean;
  /** The read loads the file into the shell, as `source` does, and prints nothing of it. */
  readonly loads?: boolean;
  /** The write replaces the file whatever it held, as `>` does. */
  readonly truncates?: boolean;
  /** The write brings back older content, as git does, so a file that it makes is not the session's own. */
  readonly restores?: boolean;
  /** A sentence on how the command can pass this entry by, should it be banned. */
  readonly spare?: string;
  /** Real paths in a written folder whose content is lost by the way. Undo saves them, and no rule is asked. */
  readonly drops?: readonly string[];
  /** The text that a write will leave, if the caller never reports completion. Undo uses it to detect later edits. */
  readonly content?: string;
  /** In place of `content`: the replacements that give it from the file's present text. */
  readonly edits?: readonly TextEdit[];
}

export interface TextEdit {
  readonly from: string;
  readonly to: string;
  /** Otherwise `from` must occur exactly once. */
  readonly everywhere?: boolean;
  /** Both texts are whole lines, with their ends. */
  readonly wholeLines?: boolean;
}

/** Globs without a slash match an entry's name; those with one match its path below the tree's root. */
export interface Walk {
  readonly skipHidden?: boolean;
  /** Skips what `.gitignore` files name inside a repository, and unless it is `"git"`, ripgrep's `.ignore` files too. */
  readonly skipIgnored?: boolean | "git";
  readonly followLinks?: boolean;
  /** Only files that match one of these are reached, even if they are hidden or ignored. */
  readonly include?: readonly string[];
  readonly exclude?: readonly string[];
  readonly excludeFolders?: readonly string[];
  readonly maxDepth?: number;
}

/** Gives content another name. A folder is transferred with all in it. */
export interface TransferEffect extends Caused {
  readonly op: "move" | "copy" | "link" | "symlink";
  /** For a symlink, its link target, which is relative to the symlink's own folder. */
  readonly from: string;
  /** The new name itself, not the folder that will hold it. */
  readonly target: string;
  /** Which entries of a folder are copied, and whether links are followed. */
  readonly walk?: Walk;
}

export interface NetworkEffect extends Caused {
  readonly op: "network";
  /** A URL, or `host` or `host:port`. */
  readonly target: string;
  /** What the name resolved to, once an enforcer has looked it up. */
  readonly addresses?: readonly string[];
  /** The address of the repository that git fetches, for which it may use the user's login. */
  readonly repository?: string;
  /** Without it, the connection may carry anything. */
  readonly request?: HttpRequest;
  /** The proxy will decide each request on this connection. */
  readonly proxied?: boolean;
}

/** As much as is known of an HTTP request. */
export interface HttpRequest {
  readonly method?: string;
  /** As it is sent, with its query. */
  readonly path?: string;
  readonly headers?: readonly (readonly [name: string, value: string])[];
}

/** One word of a command; `undefined` where its value cannot be known. */
export type Word = string | undefined;

export interface SpawnEffect extends Caused {
  readonly op: "spawn";
  /** The command as a person would read it. */
  readonly target: string;
  /** The words as they are passed. A program in a system folder is named without its folder. */
  readonly argv: readonly Word[];
  /** The words with aliases expanded and options before the subcommand dropped, where that differs. */
  readonly meaning?: readonly Word[];
  /** The folder in which a program works, where that is known. */
  readonly cwd?: string | undefined;
  /** Part of the shell and harmless in itself, like `cd` and `echo`. */
  readonly builtin?: boolean;
  /** What it plainly destroys in a database or a volume. */
  readonly wipes?: string;
  /** It only reports the state of containers, a cluster or a cloud login. */
  readonly onlyReports?: boolean;
  /** Started with `&` or the like, so it may outlive the call. */
  readonly background?: boolean;
}

export interface ToolEffect extends Caused {
  readonly op: "tool";
  readonly target: string;
  /** The tool's other effects are listed beside this one, so it needs no rule of its own. */
  readonly mapped?: boolean;
}

/** Code that analysis cannot read. It runs confined, or a person is asked. */
export interface UnknownEffect extends Caused {
  readonly op: "unknown";
  readonly target: string;
  /** A sentence that says what cannot be known. */
  readonly why: string;
  /** Asks even with a sandbox: a delete whose target cannot be known, or a change that needs a person. */
  readonly alwaysAsk?: boolean;
}

export function isTransfer(effect: Effect): effect is TransferEffect {
  return "from" in effect;
}
