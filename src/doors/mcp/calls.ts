import type { Call } from "../../core/model/call.ts";
import type { Effect } from "../../core/model/effect.ts";
import { AmbitError, unlessThrown } from "../../core/model/errors.ts";
import { fieldsOf, isFields } from "../../core/model/fields.ts";
import { UNSEEN } from "../../core/model/gate.ts";
import type { Operation } from "../../core/model/operation.ts";
import { shorten } from "../../core/model/text.ts";
import type { Policy } from "../../core/policy/policy.ts";
import { knownTool, type ToolInput, withServerPaths } from "../known-servers/known-servers.ts";
import { resourceEffects } from "../known-servers/resource.ts";
import { isRelative } from "../known-servers/server-path.ts";
import { caseTwin } from "./ambiguity.ts";
import type { Catalogue } from "./catalogue.ts";
import type { ChangedDefinition } from "./definitions.ts";
import { leftOut } from "./left-out.ts";
import { type Message, type Request, withParams } from "./message.ts";
import { taskIn } from "./task.ts";

export const DECIDED_METHODS = ["tools/call", "resources/read", "prompts/get"];

export interface CallContext {
  readonly server: string;
  readonly cwd: string;
  readonly policy: Policy;
  readonly catalogue: Catalogue;
  /** The session has a name, so calls that do not pass this proxy can be in it. */
  readonly isSessionShared: boolean;
}

export interface Translation {
  readonly call: Call;
  /** The request as it must reach the server for the decision to be about it. */
  readonly request: Request;
}

/** What one of `DECIDED_METHODS` would do. */
export async function translate(request: Request, context: CallContext): Promise<Translation> {
  const translation = await translationOf(request, context);
  if (!context.isSessionShared) requireCallsInSight(translation.call.target, context);
  return translation;
}

async function translationOf(request: Request, context: CallContext): Promise<Translation> {
  const { server, policy, catalogue } = context;
  if (request.method === "resources/read") {
    const uri = textParameter(request, "uri");
    return { request, call: toolCall(`${server}/resource:${uri}`, undefined, resourceEffects(uri)) };
  }
  const name = textParameter(request, "name");
  const given = request.params?.arguments ?? {};
  if (!isFields(given)) throw new AmbitError('"arguments" must be an object.');
  await catalogue.completed(request);

  const isTool = request.method === "tools/call";
  const target = `${server}/${isTool ? name : `prompt:${name}`}`;
  const known = knownTool(isTool ? catalogue.known?.tools : catalogue.known?.prompts, name);
  const mapping = policy.settings.tools[target];
  if (!known && !mapping) return { request, call: toolCall(target, given, undefined) };

  const twin =
    caseTwin(given, known?.paths ?? []) ?? caseTwin(given, mapping ? Object.values(mapping).flat() : ["url"]);
  if (twin) throw new AmbitError(`The argument "${twin}" differs only by case from one that Ambit decides on.`);
  // The pipeline adds the effects of the policy's own mapping.
  if (!known) {
    const { defaults, doubts } = leftOut(mapping ?? {}, given, isTool ? catalogue.definitionOf(name) : undefined);
    const input = { ...given, ...defaults };
    const filled = Object.keys(defaults).length > 0 ? withParams(request, { arguments: input }) : request;
    return { request: filled, call: toolCall(target, input, doubts) };
  }

  const foldersTool = catalogue.known?.foldersTool;
  const startsElsewhere = foldersTool !== undefined && known.paths.some((name) => holdsRelativePath(given[name]));
  const cwd = startsElsewhere ? await catalogue.firstFolder(foldersTool, request) : context.cwd;
  const input = withServerPaths(known, given, { cwd, home: policy.home });
  return {
    request: input === given ? request : withParams(request, { arguments: input }),
    call: { ...toolCall(target, input, known.effects(input)), needsNoRule: true },
  };
}

/** A condition that looks for another server's or the host's tools would find none here, whatever the agent did. */
function requireCallsInSight(target: string, { server, policy, catalogue }: CallContext): void {
  for (const { tools } of policy.conditions.usesFor(target)) {
    const isOwn = (tool: string): boolean =>
      tool.startsWith(`${server}/`) || tools?.has(`${server}/${tool}`) || catalogue.definitionOf(tool) !== undefined;
    const unseen = [...(tools ?? [])].find((tool) => !isOwn(tool));
    if (unseen !== undefined)
      throw new AmbitError(
        `A condition on ${target} looks for calls of "${unseen}", which this proxy does not see. A person can give each \`ambit mcp\` the same --session, or leave the server to the host's hook.`,
      );
  }
}

/** The same call, which now needs a person's yes whatever the rules say of it. */
export function withChangedDefinition(call: Call, { digest, description }: ChangedDefinition): Call {
  const question: Effect = {
    op: "unknown",
    target: `definition ${digest.slice(0, 12)} of ${call.target}`,
    why: `The tool's definition changed since it was approved. It now says: ${shorten(description, 1000)}`,
    alwaysAsk: true,
  };
  return { ...call, effects: [...(call.effects ?? [{ op: "tool", target: call.target }]), question] };
}

/** A tool's own value, so that one condition fits it behind the proxy and in code. None for a failure. */
export function resultIn(answer: Message | undefined): unknown {
  const { content, structuredContent, isError } = answer?.result ?? {};
  if (taskIn(answer)) return UNSEEN;
  if (isError === true) return undefined;
  if (structuredContent !== undefined || !Array.isArray(content)) return structuredContent;
  const text = content
    .flatMap((block) => fieldsOf(block).text ?? fieldsOf(fieldsOf(block).resource).text ?? [])
    .join("\n");
  return unlessThrown(() => JSON.parse(text)) ?? text;
}

/** Whether any call of a tool could pass, if need be with a person's yes. */
export function canBeAllowed(tool: string, { server, policy, catalogue }: CallContext): boolean {
  const target = `${server}/${tool}`;
  const { verdict, rule } = policy.tool(target, "best");
  const known = knownTool(catalogue.known?.tools, tool);
  const mapping = policy.settings.tools[target];
  if (verdict === "deny" && (rule || (!known && !mapping))) return false;
  const isGrantable = (op: Operation): boolean =>
    op === "shell" ||
    policy.otherwise === "ask" ||
    policy.rules.some((each) => each.op === op && each.verdict !== "deny" && !each.builtIn);
  return [...(known?.needs ?? []), ...(Object.keys(mapping ?? {}) as Operation[])].every(isGrantable);
}

function toolCall(target: string, input: ToolInput | undefined, effects: Effect[] | undefined): Call {
  return { op: "tool", target, input, effects };
}

function textParameter(request: Request, name: string): string {
  const value = request.params?.[name];
  if (typeof value !== "string") throw new AmbitError(`${request.method} needs "${name}" as a string.`);
  return value;
}

function holdsRelativePath(value: unknown): boolean {
  return Array.isArray(value) ? value.some(holdsRelativePath) : typeof value === "string" && isRelative(value);
}
