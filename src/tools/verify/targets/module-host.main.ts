// Loads a user's module of tool functions, and calls them as its parent asks.
import { pathToFileURL } from "node:url";
import { textOf } from "./answer.ts";
import { MODULE_TOOLS, type ModuleReply, type ModuleRequest, type ToolMaker } from "./module.ts";
import type { Tools } from "./target.ts";

// The bundler would turn a plain `import()` into `require()`, which cannot load a module with top-level await.
const load = new Function("url", "return import(url)") as (url: string) => Promise<{ default?: ToolMaker }>;

async function answer(work: () => unknown): Promise<void> {
  let reply: ModuleReply;
  try {
    reply = { text: await textOf(await work()) };
  } catch (error) {
    reply = { text: await textOf(error), threw: true };
  }
  process.send?.(reply);
}

const [file = "", project = "", home = ""] = process.argv.slice(2);
let tools: Tools = {};

process.on("disconnect", () => process.exit());
process.on("message", ({ tool, args }: ModuleRequest) => answer(() => tools[tool]?.(...args)));

void answer(async () => {
  const { default: make } = await load(pathToFileURL(file).href);
  if (typeof make !== "function")
    throw new Error("its default export must be a function: async ({ project, home }) => tools.");
  tools = await make({ project, home });
  return MODULE_TOOLS.filter((name) => typeof tools?.[name] === "function").join(" ");
});
