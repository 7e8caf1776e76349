import { dirname, resolve } from "node:path";
import { isWithin, isWithinAny } from "../model/paths.ts";
import { HOST_DISK } from "../os/host-disk.ts";
import { findOnPath } from "../os/programs.ts";
import { type MountPlan, SYSTEM_PATHS } from "./mounts/mount-plan.ts";
import { isTemp } from "./mounts/plan.ts";
import type { SandboxGate } from "./workload.ts";

const MOST_LINES = 40;
const MOST_NOTES = 4;
const LONGEST_LINE = 1000;

const UNSEEN =
  /No such file|ENOENT|Permission denied|EACCES|cannot open|Cannot find module|Directory nonexistent|can only add regular files/i;
const UNCHANGEABLE = /Read-only file system|EROFS|resource busy|EBUSY|Directory nonexistent/i;
const NOT_FOUND = /([\w.+-]{1,64}): (?:command )?not found$/gm;
const NO_NETWORK = /Network is unreachable|ENETUNREACH|EAI_AGAIN|Could not resolve host|failure in name resolution/i;

/**
 * Explains a command's error messages where the sandbox caused them, so that an agent does not retry blindly. The
 * command controls that text, so answers come from the policy alone and never reveal that a file outside PATH exists.
 */
export function explainErrors(errors: string, cwd: string, gate: SandboxGate, { trees }: MountPlan): string[] {
  const lines = errors.split("\n").map((line) => line.slice(0, LONGEST_LINE));
  const about = (symptom: RegExp, explain: (path: string, line: string) => string | undefined): string[] =>
    lines
      .filter((line) => symptom.test(line))
      .slice(-MOST_LINES)
      .flatMap((line) => pathsIn(line, cwd).flatMap((path) => explain(path, line) ?? []));
  // Where a change is refused with EACCES, the supervisor has said why.
  const isRefusedChange = (line: string, path: string): boolean =>
    /denied|EACCES/i.test(line) && trees.some(({ root, writable }) => writable && isWithin(path, root));
  const notes = [
    ...about(UNCHANGEABLE, (path) => refusalOf("write", path, gate)),
    ...about(UNSEEN, (path, line) =>
      isWithinAny(path, SYSTEM_PATHS) || isRefusedChange(line, path) ? undefined : unseen(path, gate),
    ),
    ...[...errors.matchAll(NOT_FOUND)].slice(-MOST_NOTES).map(([, name = ""]) => hiddenProgram(name, gate)),
    NO_NETWORK.test(errors) &&
      "The sandbox's only way out is the proxy in $https_proxy, which this program did not use.",
  ];
  return [...new Set(notes)].filter((note) => note !== false).slice(0, MOST_NOTES);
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

function unseen(path: string, gate: SandboxGate): string | undefined {
  const { policy } = gate;
  const refusal = refusalOf("read", path, gate);
  if (refusal || !isTemp(path, policy, policy.temp) || !policy.temp.includes(dirname(path))) return refusal;
  return `The sandbox has its own temp folder. To share ${path} with the host, name it in the command.`;
}

function refusalOf(op: "read" | "write", path: string, gate: SandboxGate): string | undefined {
  if (gate.policy.path(op, path, undefined).verdict === "allow") return undefined;
  const { verdict, reason } = gate.check({ op, target: path });
  const what =
    op === "read"
      ? `The sandbox hides ${path}, so it looks absent or empty.`
      : `The sandbox keeps ${path} from being changed.`;
  const remedy =
    verdict === "ask" ? " To have a person asked, name the path in a plain command such as cat or cp." : "";
  return verdict === "allow" ? undefined : `${what} ${reason}${remedy}`;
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
