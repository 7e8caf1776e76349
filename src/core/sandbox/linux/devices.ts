import { shellQuote } from "../../model/text.ts";
import { mountPoints } from "../../os/host-disk.ts";
import type { Environment } from "../../os/places.ts";
import { systemProgram } from "../../os/programs.ts";

/** The device nodes that bubblewrap bind-mounts from the host. */
const DEVICE_MOUNT = /^\/dev(\/(null|zero|full|u?random|tty))?$/;
const OWN_MOUNTS = ["--map-root-user", "--mount", "--propagation", "unchanged"];

/**
 * Words that start a program with the host's devices on read-only mounts, or `undefined` without util-linux.
 * Root owns `/dev/null` without any capability, so a `chmod` in the sandbox would change the machine's own.
 * A read-only device can still be written to, but bubblewrap cannot mount one.
 */
export function withReadOnlyDevices(bash: string, env: Environment): string[] | undefined {
  const [unshare, mount] = [systemProgram("unshare", env), systemProgram("mount", env)];
  if (!unshare || !mount) return undefined;
  const points = new Set(mountPoints().filter((point) => DEVICE_MOUNT.test(point)));
  const steps = [...points].map((point) => `${shellQuote(mount)} -n -o remount,bind,ro ${point}`);
  return [unshare, ...OWN_MOUNTS, bash, "--norc", "-c", [...steps, 'exec "$@"'].join(" && "), "bash"];
}
