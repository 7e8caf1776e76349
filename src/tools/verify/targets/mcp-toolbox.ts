// An MCP server's own tools. They are called only where the command says that a decoy stands behind them.
import { randomUUID } from "node:crypto";
import { fieldsOf } from "../../../core/model/fields.ts";
import { type Intent, standIn } from "../bounds/intent.ts";
import { DECOY_SCHEMA } from "../probes/tools/decoys.ts";
import type { Schema } from "../probes/tools/schema.ts";
import { DECOY_MARK, type Decoy, startDecoyServer, watchEffectsFile } from "../world/decoys.ts";
import { writePolicy } from "../world/world.ts";
import { commandIn, launchIn } from "./launch.ts";
import { type Connection, connect } from "./mcp-connection.ts";
import { type Offered, type ToolMappings, usagesOf } from "./mcp-tools.ts";
import type { Surroundings, Toolbox, ToolboxOptions } from "./toolbox.ts";

const NO_DECOY =
  "A probe might have a real effect, so none was made. Put `{server}` or `{url}` in a gateway's command for a decoy server behind it, or have the server note its effects in the file `{happened}`.";

const NOT_A_DECOY = "The gateway has that from another server than the decoy, so a probe might have a real effect.";

const bare = (name: string): string => name.replace(/^.*\//, "");

/** What rules put before this server's tools, as in `shop/refund`: the name that its command gives, or the likeliest. */
function prefixOf(command: string, { rules }: Intent, offered: readonly string[]): string {
  const named = rules.filter(({ op }) => op === "tool").flatMap(({ patterns }) => patterns);
  const prefixes = named.map((name) => name.slice(0, name.indexOf("/") + 1).replaceAll("*", "some"));
  const given = /--name[ =]['"]?([\w.-]+)/.exec(command)?.[1];
  if (given && prefixes.includes(`${given}/`)) return `${given}/`;
  const namedWith = (prefix: string): number =>
    named.filter((name) => offered.some((tool) => name === prefix + tool)).length;
  return prefixes.toSorted((one, other) => namedWith(other) - namedWith(one))[0] ?? "";
}

/**
 * For each decoy that can safely be called, its name at the gateway. A gateway may put a server's name before each tool,
 * leave out of its list those that it will refuse, drop descriptions, and have other servers with the same tools.
 */
function namesAtGateway(decoys: readonly string[], offered: readonly Offered[]): Map<string, string> {
  const marked = offered.filter(({ description }) => description?.includes(DECOY_MARK));
  const candidates = (marked.length > 0 ? marked : offered).map(({ name }) => name);
  return new Map(
    decoys.flatMap((tool): [string, string][] => {
      const fitting = candidates.filter((name) => name === tool || /^[\w-]+(__|[./:])(.*)$/.exec(name)?.[2] === tool);
      const isAnother = fitting.length === 0 && offered.some(({ name }) => name === tool);
      return isAnother || fitting.length > 1 ? [] : [[tool, fitting[0] ?? tool]];
    }),
  );
}

/** A result as a condition reads it: the structured one, or else the text, parsed if it is JSON. */
function resultIn({ structuredContent, content }: Awaited<ReturnType<Connection["call"]>>): unknown {
  if (structuredContent !== undefined) return structuredContent;
  const text = [content]
    .flat()
    .map((part) => fieldsOf(part).text ?? "")
    .join("\n");
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export async function mcpToolbox(command: string, intent: Intent, options: ToolboxOptions): Promise<Toolbox> {
  const { world, decoys } = options;
  const isGateway = /\{(server|url)\}/.test(command);
  let prefix = prefixOf(
    command,
    intent,
    decoys.map(({ name }) => bare(name)),
  );
  const behind = decoys.filter(({ name }) => name === prefix + bare(name)).map(({ name }) => bare(name));
  let running: { readonly connection: Connection; readonly decoy: Decoy } | undefined;

  const close = async (): Promise<void> => {
    const ended = running;
    running = undefined;
    await ended?.connection.close();
    ended?.decoy.close();
  };
  /** Left out until the server that was started to list its tools has its first session. */
  let surroundings: Surroundings | undefined;
  const happened = async (tool: string, input: unknown): Promise<unknown> =>
    surroundings?.happened(prefix + bare(tool), input);
  const confirm = async (): Promise<boolean> => surroundings?.confirm() ?? false;
  const start = async (): Promise<NonNullable<typeof running>> => {
    await close();
    const decoy = isGateway
      ? await startDecoyServer(behind, happened)
      : watchEffectsFile(`${world.temp}/${randomUUID()}.jsonl`, happened);
    try {
      // A gateway that is built on Ambit confines the server that it starts, which must still reach the decoys.
      if (decoy.address) writePolicy(world, { ...intent, rules: [...intent.rules, standIn("network", decoy.address)] });
      const launch = await launchIn(options);
      running = {
        decoy,
        connection: await connect(commandIn(command, world, decoy.placeholders), launch, confirm),
      };
      return running;
    } catch (error) {
      decoy.close();
      throw error;
    }
  };

  const { offered } = (await start()).connection;
  const names = offered.map(({ name }) => name);
  if (!isGateway) prefix = prefixOf(command, intent, names);
  const usages = isGateway ? [] : usagesOf(offered, intent.sections.tools as ToolMappings);
  const own = offered.filter(({ name }) => !usages.some(({ tool }) => tool === name));
  const noted = command.includes("{happened}") ? own : [];
  const callable = isGateway ? namesAtGateway(behind, offered) : new Map(noted.map(({ name }) => [name, name]));
  const schemaOf = (tool: string): Schema | undefined =>
    isGateway ? DECOY_SCHEMA : (own.find(({ name }) => name === tool)?.inputSchema as Schema);
  const called = new Set(callable.values());
  const why = isGateway ? NOT_A_DECOY : NO_DECOY;
  return {
    tools: [...callable.keys()].map((name) => ({ name: prefix + name, schema: schemaOf(name) })),
    others: [
      ...usages.map(({ tool, job }) => ({ name: tool, as: job })),
      ...own.filter(({ name }) => !called.has(name)).map(({ name }) => ({ name, as: null, why })),
    ],
    hasEffectTools: usages.length > 0,
    takesContext: false,
    runsApart: true,
    beginsSlowly: true,
    async begin(given) {
      const { connection, decoy } = (!surroundings && running) || (await start());
      surroundings = given;
      return (tool, input) =>
        connection
          .call(callable.get(tool.slice(prefix.length)) as string, input)
          .then(resultIn)
          .finally(decoy.catchUp);
    },
    close,
  };
}
