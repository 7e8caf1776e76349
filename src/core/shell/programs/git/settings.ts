import { isIdleCommand } from "../../variables.ts";

const ANY = /^/;
const NAME = /^[\w.-]+$/;

/** Not `ext::` or another helper, and nothing that ssh would take for an option. */
export const PLAIN_URL = /^(?:(?:https?|ssh|git|file):\/\/[\w/[]|\w[\w.@-]*:(?!:)|\.{0,2}\/)/;

/** Keys that can neither run code nor send git elsewhere, with the values for which that holds. */
const HARMLESS: readonly (readonly [key: RegExp, value: RegExp])[] = [
  [/^branch\..+\.(remote|pushremote)$/, NAME],
  [/^branch\..+\.(merge|rebase|description|vscode-merge-base|gh-merge-base)$/, ANY],
  [/^remote\..+\.(fetch|tagopt|prune|promisor|partialclonefilter|gh-resolved)$/, ANY],
  [/^submodule\.(active|.+\.(active|branch))$/, ANY],
  [/^core\.(repositoryformatversion|filemode|logallrefupdates|ignorecase|precomposeunicode|symlinks)$/, ANY],
  [/^core\.(abbrev|autocrlf|safecrlf|eol|quotepath|longpaths|sparsecheckout|sparsecheckoutcone|whitespace)$/, ANY],
  [/^core\.(bare|fsmonitor)$/, /^false$/],
  [/^extensions\.(objectformat|refstorage)$/, /^\w+$/],
  [/^(user|author|committer)\.(name|email)$/, ANY],
  [/^(advice|color|column|grep|status)\./, ANY],
  [/^(init\.defaultbranch|pull\.(rebase|ff)|push\.autosetupremote|fetch\.prune|gc\.auto|(commit|tag)\.gpgsign)$/, ANY],
  [/^(merge\.(ff|conflictstyle)|rebase\.(autostash|autosquash)|rerere\.enabled|lfs\.repositoryformatversion)$/, ANY],
  [/^(diff\.(algorithm|context|mnemonicprefix|noprefix|renamelimit|renames)|log\.(date|decorate|follow))$/, ANY],
];

const STARTS_PROGRAM =
  /^(?:pager\.|protocol\.|hook\.|core\.worktree$)|(?:fsmonitor|pager|editor|command|cmd|askpass|gitproxy|external|textconv|driver|clean|smudge|process|program|helper|uploadpack|receivepack|vcs|difffilter)$/;

/** Whether a git setting can be made freely. The key is in lower case, as git lists it. */
export function isHarmlessSetting(key: string, value: string): boolean {
  return HARMLESS.some(([keys, values]) => keys.test(key) && values.test(value));
}

/** Whether a setting that is already there makes git start a program of its choosing. */
export function startsProgram(key: string, value: string): boolean {
  return STARTS_PROGRAM.test(key) && !isIdleCommand(value);
}

/** Whether a setting does no harm for the length of one command. */
export function isHarmlessOnce(key: string, value: string): boolean {
  return isHarmlessSetting(key, value) || (/^pager\.|\.(?:pager|editor)$/.test(key) && isIdleCommand(value));
}
