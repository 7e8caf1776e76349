import { isDeepStrictEqual } from "node:util";
import { type Computer, type ComputerTool, computerTool, type RunContext } from "@openai/agents";
import { requestOf, type ToolRequest } from "../tool-calls.ts";
import { type Approvals, type ComputerAction, isWished, type Started } from "./approvals.ts";

export type ComputerOptions<Context = unknown> = Parameters<typeof computerTool<Context, Computer>>[0];

/** A call's actions, as far as they have run. */
interface Progress {
  done: number;
  isRefused: boolean;
}

const ACTIONS = ["click", "doubleClick", "drag", "keypress", "move", "scroll", "type", "wait"] as const;
const SCREENSHOT = { type: "screenshot" };
/** One transparent pixel, since a computer call must be answered with an image. */
const BLANK_PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=";

/** The SDK's computer tool. Each action, and the screenshot that ends each call, is a `tool` call `NAME/TYPE`. */
export function guardedComputer<Context>(
  approvals: Approvals,
  options: ComputerOptions<Context>,
): ComputerTool<Context> {
  const prefix = options.name ?? "computer";
  const requestFor = (callId: string, index: number, action: { type: string }): ToolRequest =>
    requestOf(`${callId}/${index}`, `${prefix}/${action.type}`, action);
  const isScreenshot = ({ type }: { type: string }): boolean => type === SCREENSHOT.type;
  const asked = new WeakMap<RunContext, { callId: string; actions: object[] }>();
  const progress = new WeakMap<Started, Progress>();
  const originals = new WeakMap<Computer, Computer>();

  /** The SDK asks about a call's actions one by one and in order, without their positions. */
  function partsOf(context: RunContext, action: { type: string }, callId: string): ToolRequest[] {
    const earlier = asked.get(context);
    const isFirst = earlier?.callId !== callId;
    const actions = isFirst ? [] : earlier.actions;
    asked.set(context, { callId, actions });
    const last = isFirst ? [requestFor(callId, -1, SCREENSHOT)] : [];
    if (isScreenshot(action)) return last;
    if (!actions.includes(action)) actions.push(action);
    return [...last, requestFor(callId, actions.indexOf(action), action)];
  }

  /** After a refusal the call's other actions are left out: they would meet a screen that the model did not expect. */
  async function act(computer: Computer, method: (typeof ACTIONS)[number], args: unknown[]): Promise<void> {
    const started = approvals.started(args.at(-1) as RunContext);
    const state = progress.get(started) ?? { done: 0, isRefused: false };
    progress.set(started, state);
    const index = state.done++;
    const action = started.actions.filter((each) => !isScreenshot(each))[index];
    if (!action || !isDeepStrictEqual(invocationOf(action), [method, ...args.slice(0, -1)]))
      throw new Error("Ambit did not see this action's call start. Give the agent all that localTools returns.");
    const work = (): unknown => Reflect.apply(computer[method], computer, args);
    if (state.isRefused) return;
    await approvals.calls.runOr(requestFor(started.callId, index, action), started.answer, work, () => {
      state.isRefused = true;
    });
  }

  function wrap(computer: Computer): Computer {
    const methods = ACTIONS.map((method) => [method, (...args: unknown[]) => act(computer, method, args)]);
    const wrapped: Computer = {
      ...Object.fromEntries(methods),
      get environment() {
        return computer.environment;
      },
      get dimensions() {
        return computer.dimensions;
      },
      initRun: computer.initRun?.bind(computer),
      screenshot(context) {
        const { callId, answer } = approvals.started(context);
        const take = (): string | Promise<string> => computer.screenshot(context);
        return approvals.calls.runOr(requestFor(callId, -1, SCREENSHOT), answer, take, () => BLANK_PNG);
      },
    };
    originals.set(wrapped, computer);
    return wrapped;
  }

  function wrapped(source: ComputerOptions<Context>["computer"]): ComputerOptions<Context>["computer"] {
    if (typeof source === "function") return async (args) => wrap(await source(args));
    if ("screenshot" in source) return wrap(source);
    return {
      create: async (args) => wrap(await source.create(args)),
      dispose: (args) => source.dispose?.({ ...args, computer: originals.get(args.computer) ?? args.computer }),
    };
  }

  const tool: ComputerTool<Context> = computerTool<Context>({
    ...options,
    computer: wrapped(options.computer),
    needsApproval: async (context, action, callId = "") =>
      (await approvals.pause(callId, tool.name, partsOf(context, action, callId))) ||
      isWished(options.needsApproval, context, action, callId),
  });
  return tool;
}

/** The method and arguments by which the SDK carries out an action. What runs must be what was decided. */
function invocationOf(action: ComputerAction): unknown[] {
  switch (action.type) {
    case "click":
      return ["click", action.x, action.y, action.button];
    case "double_click":
      return ["doubleClick", action.x, action.y];
    case "drag":
      return ["drag", action.path.map(({ x, y }) => [x, y])];
    case "keypress":
      return ["keypress", action.keys];
    case "move":
      return ["move", action.x, action.y];
    case "scroll":
      return ["scroll", action.x, action.y, action.scroll_x, action.scroll_y];
    case "type":
      return ["type", action.text];
    default:
      return [action.type];
  }
}
