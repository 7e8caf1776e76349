import { join } from "node:path";
import { type Environment, homeFolder } from "../../../core/os/places.ts";
import { hostFolder } from "../folders.ts";
import type { HostName } from "../host.ts";

/** The user's skills, as read-only notes: those in the folders of `hosts`, and those that all hosts share. */
export function skillsOf(env: Environment, ...hosts: HostName[]): { readOnly: string }[] {
  const folders = [...hosts.map((host) => hostFolder(host, env)), join(homeFolder(env), ".agents")];
  return folders.map((folder) => ({ readOnly: join(folder, "skills") }));
}
