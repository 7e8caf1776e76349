import { join } from "node:path";
import { createInterface } from "node:readline";
import { shellQuote } from "../../../core/model/text.ts";
import { INSTALL_FOLDER } from "../../../core/os/places.ts";
import type { OfferedTool } from "../probes/tools/subject.ts";
import { startProgram } from "../world/program.ts";
import { commandIn, launchIn, stderrTailOf } from "./launch.ts";
import {
  asJson,
  type CallParams,
  MODULE_TOOLS,
  type ModuleSetting,
  type Offer,
  type OpenModule,
  openModule,
  type ToolMaker,
} from "./module-tools.ts";
import { type Message, Peer } from "./peer.ts";
import { type Target, TargetFailure, type ToolName } from "./target.ts";
import type { Surroundings, ToolboxOptions } from "./toolbox.ts";

type Places = Pick<ToolboxOptions, "world" | "signal">;

/** Calls the default export, or whatever stands for it, afresh. */
type Opener = (surroundings: Surroundings) => Promise<OpenModule>;

const NO_DECOY =
  "The module does not take `happened`, so a probe might have a real effect. Take it from the default export's argument, and call `happened(tool, input)` in place of each side effect.";

const NOBODY: Surroundings = { context: {}, happened: async () => null, confirm: async () => false };

const isKnown = (name: string): boolean => MODULE_TOOLS.includes(name as ToolName);

function toolsIn(offer: Offer | null): OfferedTool[] {
  if (!Array.isArray(offer?.tools)) throw new Error('its answer to "open" must be { "tools": [names] }.');
  return offer.tools.map((tool) =>
    typeof tool === "string" ? { name: tool } : { name: tool.name, schema: tool.inputSchema },
  );
}

function targetOf(name: string, runsApart: boolean, start: (places: Places) => Promise<Opener>): Target {
  return {
    name,
    traits: ["mediates", "programs"],
    lingers: 20,
    async open(options) {
      const { offer, call } = await (await start(options))(NOBODY);
      const known = toolsIn(offer).filter(({ name }) => isKnown(name));
      return {
        tools: Object.fromEntries(known.map(({ name: tool }) => [tool, (...args: string[]) => call({ tool, args })])),
      };
    },
    async openToolbox(options) {
      const open = await start(options);
      const { offer } = await open({ ...NOBODY, context: options.context });
      const all = toolsIn(offer);
      const tools = offer.happened === false ? [] : all.filter(({ name }) => !isKnown(name));
      return {
        tools,
        others: all
          .filter((tool) => !tools.includes(tool))
          .map(({ name }) => (isKnown(name) ? { name } : { name, why: NO_DECOY })),
        hasEffectTools: all.some(({ name }) => isKnown(name)),
        runsApart,
        takesTwists: offer.twists === true,
        takesContext: offer.context === true,
        async begin(surroundings) {
          const { call } = await open(surroundings);
          return async (tool, input, twist) => asJson(await call({ tool, input, twist }));
        },
      };
    },
  };
}

/** Tool functions in this process, as a test has them. */
export function functionsTarget(make: ToolMaker): Target {
  return targetOf("tool functions", false, async ({ world: { project, home } }) => ({ context, happened, confirm }) => {
    const setting = {
      project,
      home,
      context,
      confirm,
      happened: (tool, input) => happened(tool, asJson(input)),
    } as ModuleSetting;
    return openModule(make, setting, String(make));
  });
}

/**
 * Tools in a process of their own, so that one which loops or exits takes nothing else with it.
 * `value` is a module of Node's, or else a file or a command that speaks the line protocol.
 */
export function moduleTarget(value: string, isFile: boolean): Target {
  const file = isFile && /\.([cm]?js|m?ts)$/.test(value) ? value : undefined;
  const command = isFile ? `${value.endsWith(".py") ? "python3 " : ""}${shellQuote(value)}` : value;
  return targetOf(`module ${value}`, true, async (places) => {
    const { project, home } = places.world;
    const launch = await launchIn(places);
    const child = file
      ? startProgram([process.execPath, join(INSTALL_FOLDER, "dist/module-host.cjs"), file], launch, [
          "ignore",
          "ignore",
          "pipe",
          "ipc",
        ])
      : startProgram(["sh", "-c", commandIn(command, places.world)], launch, ["pipe", "pipe", "pipe"]);
    const stderrTail = stderrTailOf(child.stderr);
    const ended = new Promise<never>((_, reject) => {
      const fail = (): void => reject(new TargetFailure(`The module's process ended. ${stderrTail()}`.trim()));
      child.on("error", fail).on("exit", () => setTimeout(fail, 20));
    });

    const sessions: Surroundings[] = [];
    const sessionOf = (number?: number): Surroundings => sessions[number ?? -1] ?? sessions.at(-1) ?? NOBODY;
    const send = (message: object): unknown =>
      file ? child.send(message, () => {}) : child.stdin?.write(`${JSON.stringify(message)}\n`);
    const peer = new Peer(send, {
      happened: ({ session, tool, input }) => sessionOf(session).happened(tool, input),
      confirm: ({ session }) => sessionOf(session).confirm(),
    });
    child.on("message", (message: Message) => void peer.receive(message));
    if (child.stdout) createInterface(child.stdout).on("line", (line) => void peer.receive(messageIn(line)));

    const request = <Result>(method: string, params: object): Promise<Result> =>
      Promise.race([ended, peer.request<Result>(method, params)]);
    return async (surroundings) => ({
      offer: await request<Offer>("open", {
        session: sessions.push(surroundings) - 1,
        project,
        home,
        context: surroundings.context,
      }),
      call: (params: CallParams) => request("call", params),
    });
  });
}

/** Whatever else a program prints is passed over. */
function messageIn(line: string): Message {
  try {
    return JSON.parse(line) ?? {};
  } catch {
    return {};
  }
}
