import { spawnSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { selfAndAbove } from "../../core/model/paths.ts";
import { realPath } from "../../core/os/resolve.ts";
import { APPARMOR_REMEDY, type SandboxSupport } from "../../core/sandbox/trial.ts";

const PROFILE = "/etc/apparmor.d/bwrap";

/**
 * The script by which root lets bubblewrap make user namespaces, where Ubuntu's AppArmor is the obstacle. No profile is
 * replaced, and none is given to a program that a user could swap.
 */
export function appArmorScript(
  { remedy }: SandboxSupport,
  bubblewrap: string | undefined,
  profile = PROFILE,
): string | undefined {
  if (remedy !== APPARMOR_REMEDY || !bubblewrap || existsSync(profile)) return undefined;
  const program = realPath(bubblewrap);
  const isRoots = (path: string): boolean => statSync(path).uid === 0 && (statSync(path).mode & 0o022) === 0;
  if (!/^[\w/.-]+$/.test(program) || ![...selfAndAbove(program)].every(isRoots)) return undefined;
  const text = `abi <abi/4.0>,\nprofile bwrap ${program} flags=(unconfined) {\n  userns,\n}`;
  return `echo '${text}' > ${profile} &&\napparmor_parser --replace ${profile}`;
}

/** Says whether it worked. `sudo` asks for the password itself. */
export function runAsRoot(script: string, sudo: string): boolean {
  return spawnSync(sudo, ["/bin/sh", "-c", script], { cwd: "/", stdio: "inherit" }).status === 0;
}
