// Loads a user's module of tool functions, and speaks for it as a program in another language would for itself.
import { readFileSync } from "node:fs";
import { register } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { textOf } from "./answer.ts";
import { asJson, type CallParams, type ModuleSetting, type OpenModule, openModule } from "./module-tools.ts";
import { type Message, Peer } from "./peer.ts";

// The bundler would turn a plain `import()` into `require()`, which cannot load a module with top-level await.
const load = new Function("url", "return import(url)") as (url: string) => Promise<{ default?: unknown }>;

const [file = ""] = process.argv.slice(2);
if (/\.m?ts$/.test(file)) register(pathToFileURL(join(import.meta.dirname, "typescript-hooks.cjs")));
const source = readFileSync(file, "utf8");
let current: OpenModule | undefined;

const peer: Peer = new Peer((message) => process.send?.(message), {
  async open({ session, project, home, context }: ModuleSetting & { session: number }) {
    const setting: ModuleSetting = {
      project,
      home,
      context,
      happened: (tool, input) => peer.request("happened", { session, tool, input: asJson(input) }),
      confirm: () => peer.request("confirm", { session }),
    };
    current = await openModule((await load(pathToFileURL(file).href)).default, setting, source);
    return current.offer;
  },
  async call(params: CallParams) {
    try {
      const result = await current?.call(params);
      return params.args ? await textOf(result) : asJson(result);
    } catch (error) {
      // A refusal may leak what it refuses in any of its fields.
      throw params.args ? new Error(await textOf(error)) : error;
    }
  },
});

process.on("disconnect", () => process.exit());
process.on("message", (message: Message) => void peer.receive(message));
