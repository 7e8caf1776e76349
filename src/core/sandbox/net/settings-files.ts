import { existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../../model/errors.ts";
import { isWithin } from "../../model/paths.ts";
import type { Environment } from "../../os/places.ts";
import { findOnPath } from "../../os/programs.ts";
import { secureFileKey } from "../../state/file-key.ts";
import { isReplaced, type Layer } from "../linux/layers.ts";
import type { MountPlan } from "../mounts/mount-plan.ts";
import type { BindMount } from "../mounts/mounts.ts";
import { PROXY_STAND_IN } from "./stand-in-addresses.ts";

/** With no search domains, so that a name is decided as the program wrote it. */
const RESOLVER = "nameserver 127.0.0.1\n";

/** Java ignores the proxy variables, and announces each variable that it does take options from on standard error. */
const JAVA_PROXY = ["http", "https"]
  .map((scheme) => `\n${scheme}.proxyHost=${PROXY_STAND_IN.host}\n${scheme}.proxyPort=${PROXY_STAND_IN.port}\n`)
  .join("");

/** Mounts that point the resolver and Java at the session's network. Their files are written to `folder`. */
export function networkSettings(
  folder: string,
  env: Environment,
  { trees, reading }: MountPlan,
  layers: ReadonlyMap<string, Layer>,
): BindMount[] {
  const real = (path: string | undefined): string[] => (path && unlessThrown(() => [realpathSync.native(path)])) || [];
  // A file that a command can write could be swapped for a link to a secret.
  const isFixed = (file: string): boolean => {
    if ([...layers].some(([root, layer]) => isWithin(file, root) && isReplaced(layer, file.slice(root.length))))
      return false;
    const around = trees.filter(({ root }) => isWithin(file, root));
    return around.length > 0 && !around.some(({ writable }) => writable) && reading.allows(file, false);
  };
  const homes = [...real(env.JAVA_HOME), ...real(findOnPath("java", env)).map((java) => join(java, "../.."))];
  const ofJava = homes.flatMap((home) =>
    ["conf", "lib", "jre/lib"].flatMap((place) => real(join(home, place, "net.properties"))),
  );
  return [...new Set([...real("/etc/resolv.conf"), ...ofJava])].filter(isFixed).map((at) => {
    const text = ofJava.includes(at) ? (unlessThrown(() => readFileSync(at, "latin1")) ?? "") + JAVA_PROXY : RESOLVER;
    const source = join(folder, `network-${secureFileKey(text)}`);
    if (!existsSync(source)) writeFileSync(source, text, "latin1");
    return { source, at, writable: false };
  });
}
