import type { Environment } from "../os/places.ts";
import { proxyVariables } from "../os/proxy-variables.ts";
import { isInBackground, startBackground } from "../state/background.ts";

export const COURIER = "courier";

/** Starts the courier, the detached process that delivers queued alerts, unless one is running. */
export function launchCourier(stateFolder: string, env: Environment): void {
  if (isInBackground(stateFolder, COURIER)) return;
  const { HOME, NODE_EXTRA_CA_CERTS, DBUS_SESSION_BUS_ADDRESS } = env;
  startBackground(stateFolder, `dist/${COURIER}.cjs`, {
    env: { HOME, NODE_EXTRA_CA_CERTS, DBUS_SESSION_BUS_ADDRESS, ...proxyVariables(env) },
  });
}
