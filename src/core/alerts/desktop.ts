import type { AuditRecord } from "../model/record.ts";
import type { Environment } from "../os/places.ts";
import { systemProgram } from "../os/programs.ts";
import { isInBackground, startBackground } from "../state/background.ts";

export const NOTIFIER = "notifier";

/** A process that was started on a desktop has one of these. macOS gives its applications the last. */
export const DESKTOP_VARIABLES = ["DBUS_SESSION_BUS_ADDRESS", "WAYLAND_DISPLAY", "DISPLAY", "XPC_SERVICE_NAME"];

export function hasDesktop(env: Environment): boolean {
  return DESKTOP_VARIABLES.some((name) => env[name]);
}

/** Whether a record may be that of a request which now waits for a person. The notifier looks at what really does. */
export function mayWait({ result, details }: AuditRecord): boolean {
  return result === "denied" && details.approvalId !== undefined && details.askedBy === undefined;
}

/** Starts the detached process that shows what waits, unless one is running or nothing can show it. */
export function launchNotifier(stateFolder: string, env: Environment): void {
  if (isInBackground(stateFolder, NOTIFIER)) return;
  const program = systemProgram(process.platform === "darwin" ? "osascript" : "notify-send", env);
  const passed = [...DESKTOP_VARIABLES, "XDG_RUNTIME_DIR", "XAUTHORITY", "HOME", "LANG"].map((name) => [
    name,
    env[name],
  ]);
  if (program)
    startBackground(stateFolder, `dist/${NOTIFIER}.cjs`, { args: [program], env: Object.fromEntries(passed) });
}
