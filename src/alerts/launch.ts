import { join } from "node:path";
import { tryLock } from "../system/lock.ts";
import { type Environment, homeFolder, INSTALL_FOLDER } from "../system/places.ts";

/** The courier holds this for as long as it runs. */
export function courierLock(stateFolder: string): string {
  return join(stateFolder, "alerts/courier.lock");
}

/** Starts the process that delivers alerts, unless it runs. It outlives this one and does not keep it alive. */
export function launchCourier(stateFolder: string, env: Environment): void {
  const release = tryLock(courierLock(stateFolder));
  if (!release) return;
  release();
  const { spawn } = process.getBuiltinModule("node:child_process");
  spawn(process.execPath, [join(INSTALL_FOLDER, "dist/courier.cjs")], {
    // Neither the project nor the caller's PATH, which an agent may write to, decides what an alert's command runs.
    cwd: "/",
    env: {
      PATH: "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin",
      HOME: homeFolder(env),
      AMBIT_HOME: stateFolder,
      NODE_EXTRA_CA_CERTS: env.NODE_EXTRA_CA_CERTS,
      DBUS_SESSION_BUS_ADDRESS: env.DBUS_SESSION_BUS_ADDRESS,
    },
    detached: true,
    stdio: "ignore",
  })
    .on("error", () => {})
    .unref();
}
