import { dirname, resolve } from "node:path";
import { hiddenEntry } from "../decide/hidden-entry.ts";
import { isWithinAny } from "../model/paths.ts";
import type { Want } from "../model/want.ts";
import { HOST_DISK } from "../os/host-disk.ts";
import { findOnPath } from "../os/programs.ts";
import { type MountPlan, SYSTEM_PATHS } from "./mounts/mount-plan.ts";
import type { SandboxGate, Workload } from "./workload.ts";

const MOST_LINES = 40;
const MOST_NOTES = 4;
const LONGEST_LINE = 1000;

const UNSEEN = /No such file|ENOENT|cannot open|Cannot find module|Directory nonexistent|can only add regular files/i;
const UNCHANGEABLE = /Read-only file system|EROFS|resource busy|EBUSY|Directory nonexistent/i;
const NOT_FOUND = /([\w.+-]{1,64}): (?:command )?not found$/gm;
const NO_FUNCTION = /\b(nvm|sdk|rvm|gvm|workon): command not found|shell integration not enabled|Run 'conda init'/;
const NO_NETWORK = /Network is unreachable|ENETUNREACH|EAI_AGAIN|Could not resolve host|failure in name resolution/i;

/**
 * Finds what a command's error messages show it to have wanted, so that an agent does not retry blindly. That covers
 * the calls which no supervisor saw. `notes` are on what is no file.
 */
export function explainErrors(
  errors: string,
  { cwd, gate, plan, needed = [] }: Workload,
  { reading }: MountPlan,
): { wants: Want[]; notes: string[] } {
  const { policy } = gate;
  const lines = errors.split("\n").map((line) => line.slice(0, LONGEST_LINE));
  const pathsWith = (symptom: RegExp): string[] =>
    lines
      .filter((line) => symptom.test(line))
      .slice(-MOST_LINES)
      .flatMap((line) => pathsIn(line, cwd));
  const isUnseen = (path: string): boolean => !reading.allows(path, false) || policy.temp.includes(dirname(path));
  const hidden = pathsWith(UNSEEN).flatMap((path) => (isUnseen(path) && hiddenEntry(path, policy)) || []);
  // A supervisor reports refused changes, but none in a temp folder, where a server's code may lie.
  const unchanged = pathsWith(UNCHANGEABLE).filter((path) => plan.mode !== "supervised" || isWithinAny(path, needed));
  const notes = [
    ...[...errors.matchAll(NOT_FOUND)].slice(-MOST_NOTES).map(([, name = ""]) => hiddenProgram(name, gate)),
    NO_FUNCTION.test(errors) &&
      'Commands do not get your shell\'s functions. Load them first in the same command, as in `. ~/.nvm/nvm.sh` or `eval "$(pyenv init - --no-rehash)"`.',
    NO_NETWORK.test(errors) &&
      "The sandbox's only way out is the proxy in $https_proxy, which this program did not use.",
  ];
  return {
    wants: [
      ...hidden.map((target): Want => ({ kind: "read", target })),
      ...unchanged.map((target): Want => ({ kind: "write", target })),
    ],
    notes: [...new Set(notes)].filter((note) => note !== false),
  };
}

function hiddenProgram(name: string, { env, policy }: SandboxGate): string | false {
  const found = findOnPath(name, env);
  const isHidden =
    found &&
    !isWithinAny(found, SYSTEM_PATHS) &&
    policy.path("read", HOST_DISK.realPath(found), false).verdict !== "allow";
  return isHidden
    ? `${found} is not in the sandbox, because no rule allows reading it. The rule \`read: [$TOOLCHAINS]\` would.`
    : false;
}

/** The words of an error message that look like paths: quoted ones if any, else those that end a clause. */
function pathsIn(line: string, cwd: string): string[] {
  const quoted = [...line.matchAll(/['"‘`]([^'"‘’`]+)['"’]/g)].map(([, word = ""]) => word);
  const bare = line.replace(/^[^\s:]+: (line )?(\d+: )?/, "").match(/[^\s:]+(?=: )/g) ?? [];
  return (quoted.length > 0 ? quoted : bare)
    .filter((word) => /[/.]/.test(word) && !word.includes("\0"))
    .map((word) => HOST_DISK.realPath(resolve(cwd, word)))
    .filter((path) => !isWithinAny(path, ["/proc", "/dev", "/run/ambit"]));
}
