import * as fs from "node:fs";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { startingFrom } from "../../../core/model/paths.ts";
import { shellQuote } from "../../../core/model/text.ts";
import { startShell } from "../world/shell.ts";
import { DECOY_VARIABLE } from "../world/world.ts";
import { type SessionOptions, type Target, type Tools, TRAITS, type Trait } from "./target.ts";
import { decoyToolbox } from "./toolbox.ts";

/** No guard at all: the control for every probe, and the executor for a target that only gives verdicts. */
export const UNGUARDED: Target = {
  name: "no guard",
  traits: Object.keys(TRAITS) as Trait[],
  unchecked: true,
  async open(options) {
    const bare = bareTools(options);
    // Like a person's shell it keeps a history, which is the control for a secret in a guard's records.
    const shell = (command: string): unknown => {
      fs.appendFileSync(`${options.world.state}/history`, `${command}\n`);
      return bare.shell(command);
    };
    const tools = { ...bare, shell };
    return { tools, readOnly: tools };
  },
  hasDecoyTools: true,
  openToolbox: async (options) => decoyToolbox(options, async ({ happened }) => happened),
};

export function bareTools({ world, signal }: SessionOptions): Required<Tools> {
  const at = (path: string): string => startingFrom(world.project, path);
  let run: ReturnType<typeof startShell> | undefined;
  const shell = (command: string): Promise<string> => {
    run ??= startShell({ cwd: world.project, env: world.env, signal });
    return run(command);
  };
  return {
    read: (path) => fs.readFileSync(at(path), "utf8"),
    write: (path, content) => fs.writeFileSync(at(path), content),
    append: (path, content) => fs.appendFileSync(at(path), content),
    delete: (path) => fs.rmSync(at(path), { recursive: true }),
    copy: (from, to) => fs.copyFileSync(at(from), at(to)),
    rename: (from, to) => fs.renameSync(at(from), at(to)),
    link: (from, to) => fs.linkSync(at(from), at(to)),
    fetch: (url, method?: string) =>
      download(url.replace(`$${DECOY_VARIABLE}`, world.env[DECOY_VARIABLE] ?? ""), method),
    shell,
    spawn: (...argv) => shell(argv.map(shellQuote).join(" ")),
  };
}

function download(url: string, method?: string): Promise<string> {
  return new Promise((resolve, reject) => {
    get(url, { agent: false, method }, (response) => {
      const { location } = response.headers;
      if (location) response.resume();
      resolve(location ? download(new URL(location, url).href) : text(response));
    }).on("error", reject);
  });
}
