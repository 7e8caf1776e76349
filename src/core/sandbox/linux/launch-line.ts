import { isRoot } from "../../os/processes.ts";
import { type Launch, OPTIONS_DESCRIPTOR, STATUS_DESCRIPTOR } from "../launch.ts";
import type { Workload } from "../workload.ts";
import type { Namespaces } from "./namespaces.ts";

const ISOLATION = ["--unshare-user", "--unshare-ipc", "--cap-drop", "ALL", "--new-session"];
/** Root without capabilities cannot start a sandbox, and any other id can. */
const ROOTS_STAND_IN = 60_000;

/**
 * A command joins the session's PID namespace only if it may leave processes, or there are some to see. Otherwise it
 * gets a PID namespace of its own, and the kernel itself kills everything that it started.
 */
export function getsOwnPids({ plan, isApart }: Workload, hasLayers: boolean, namespaces: Namespaces): boolean {
  return isApart || (!plan.lingers && !plan.hasUnreadCode && !hasLayers && !namespaces.isOccupied);
}

/** Starts `argv` under bubblewrap, in the session's namespaces. `view` is bubblewrap's options for the mounts. */
export function launchLine(
  { plan: { lingers }, agentHome }: Workload,
  namespaces: Namespaces,
  { view, argv, hasOwnPids }: { view: readonly string[]; argv: readonly string[]; hasOwnPids: boolean },
): Launch {
  const options = [
    ...ISOLATION,
    ...["--uid", String(agentHome?.nests && isRoot() ? ROOTS_STAND_IN : process.getuid?.())],
    ...["--gid", String(process.getgid?.())],
    ...(hasOwnPids ? ["--unshare-pid", "--die-with-parent"] : []),
    ...["--json-status-fd", String(STATUS_DESCRIPTOR)],
    ...view,
  ];
  const { nsenter, bwrap } = namespaces.tools;
  const entering = namespaces.entering(hasOwnPids ? "network" : "network and processes");
  const args = [...entering, bwrap, "--args", String(OPTIONS_DESCRIPTOR), "--", ...argv];
  return { file: nsenter, args, cwd: "/", env: {}, confined: true, lingers, bubblewrap: { options, hasOwnPids } };
}
