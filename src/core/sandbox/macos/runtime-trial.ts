import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf } from "../../model/errors.ts";
import { type Environment, homeFolder } from "../../os/places.ts";
import { RUNTIME_PATH, runtimeSettings, underRuntime } from "./runtime-settings.ts";

const PROGRAM_FOLDERS = ["/usr", "/bin", "/lib", "/lib64"];

/** Starts a sandbox as a command would, with a file that it must not see. Gives what went wrong, if anything. */
export function runtimeFailureOf(library: string, env: Environment): string | undefined {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  let folder: string | undefined;
  try {
    folder = realpathSync(mkdtempSync("/tmp/ambit-"));
    const [settings, sockets] = [`${folder}/settings.json`, mkdtempSync(`${folder}/`)];
    const roots = [...PROGRAM_FOLDERS, `${library}/../../vendor`];
    const trees = roots.map((root) => ({ root: resolve(root), writable: false, hidden: [], frozen: [] }));
    // Nothing connects, so any port will do.
    const view = { trees, links: [], own: [], sockets, proxyPort: 1, hasNetwork: false };
    writeFileSync(settings, JSON.stringify(runtimeSettings(view)));
    const command = `if [ -r ${settings} ]; then echo it hides no file >&2; else /usr/bin/env echo started; fi`;
    const [node = "", ...args] = underRuntime(library, settings, "/bin/bash", command);
    const { stdout, stderr, error } = spawnSync(node, args, {
      cwd: sockets,
      env: { PATH: RUNTIME_PATH, HOME: homeFolder(env), TMPDIR: sockets },
      encoding: "utf8",
      timeout: 20_000,
    });
    return stdout === "started\n" ? undefined : (error?.message ?? (stderr.trim() || "it ended without a message"));
  } catch (error) {
    return messageOf(error);
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
}
