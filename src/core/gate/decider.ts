import { resolve } from "node:path";
import { freezeMessage } from "../alerts/freeze.ts";
import { stopMessage } from "../approvals/stops.ts";
import { effectsOf } from "../decide/analyse.ts";
import { withAnswers } from "../decide/approved.ts";
import { type Assessment, assess } from "../decide/assess.ts";
import { DiskView } from "../decide/disk-view.ts";
import { explain, refusal, withEffect } from "../decide/explain.ts";
import { loginRead } from "../decide/git-logins.ts";
import { IgnoredFiles } from "../decide/ignored-files.ts";
import { startsServer } from "../decide/lingering.ts";
import type { Call, CalledTool } from "../model/call.ts";
import type { Decision } from "../model/decision.ts";
import type { Effect } from "../model/effect.ts";
import { AmbitError, LimitError, messageOf, UsageError } from "../model/errors.ts";
import type { CheckOptions } from "../model/gate.ts";
import { isOperation, OPERATIONS } from "../model/operation.ts";
import { startingFrom } from "../model/paths.ts";
import { suggestion } from "../model/text.ts";
import { realPath } from "../os/resolve.ts";
import { CallList } from "../policy/conditions/call-list.ts";
import { Facts } from "../policy/conditions/facts.ts";
import { sandboxLevel } from "../sandbox/level.ts";
import { isSessionPort } from "../sandbox/served-ports.ts";
import { bannedFiles } from "../secrets/banned-files.ts";
import { bannedBehindLinks } from "../secrets/behind-links.ts";
import type { Context } from "./context.ts";

export interface Decided {
  readonly decision: Decision;
  readonly cwd: string;
  /** Undefined where the call could not be read, and so is refused. */
  readonly assessment?: Assessment;
}

/** The tool whose call this is, which conditions are about. */
export function toolOf(call: Call, options: CheckOptions): CalledTool | undefined {
  return options.tool ?? (call.op === "tool" ? { name: call.target, input: call.input } : undefined);
}

/** The refusal that every call gets now, whatever it would do. */
function haltOf(call: Call, context: Context): Decision | undefined {
  const { policyMistake, stops, recorder, parents, agent } = context;
  if (context.isClosed()) return refusal(call, "closed", "The guard was closed, so it allows nothing more.");
  if (policyMistake !== undefined)
    return refusal(call, "error", `Nothing is allowed until a person mends the policy. ${policyMistake}`);
  const freeze = recorder.alerts.freezeOf([...parents, agent]);
  if (freeze) return refusal(call, "frozen", freezeMessage(freeze));
  const [stop] = stops.inForce();
  return stop && refusal(call, "stopped", stopMessage(stop));
}

function checkShape(call: Call): void {
  if (!isOperation(call?.op))
    throw new UsageError(`Unknown operation "${call?.op}". ${suggestion(String(call?.op), OPERATIONS)}`);
  if (typeof call.target !== "string") throw new UsageError(`The target of a ${call.op} call must be text.`);
  if (call.cwd !== undefined && typeof call.cwd !== "string") throw new UsageError("The cwd of a call must be text.");
  if (call.args !== undefined && !(Array.isArray(call.args) && call.args.every((arg) => typeof arg === "string")))
    throw new UsageError("The args of a call must be a list of text.");
}

/** Analyses, resolves and decides. Whatever goes wrong on the way is a refusal. */
export function decide(call: Call, context: Context, options: CheckOptions): Decided {
  checkShape(call);
  const { policy, env, stateFolder } = context;
  try {
    const halt = haltOf(call, context);
    if (halt) return { cwd: context.cwd, decision: halt };
    const isCommand = call.op === "shell" || call.op === "spawn";
    const disk = call.op === "read" ? undefined : new DiskView();
    const cwd = call.cwd === undefined ? context.cwd : realPath(startingFrom(context.cwd, call.cwd));
    const tool = toolOf(call, options);
    const found = effectsOf(call, policy, cwd, env, disk);
    // Rules such as `ask: { tool: "*" }` are not about a host's own tools, whose effects say it all.
    const isSingledOut = tool && call.op !== "tool" && policy.singlesOut(tool.name);
    const effects: readonly Effect[] = isSingledOut
      ? [...found, { op: "tool", target: tool.name, mapped: true }]
      : found;
    const calls = options.calls ? CallList.of(options.calls) : context.calls;
    let ignored: IgnoredFiles | undefined;
    let assessment = assess(effects, policy, {
      cwd,
      disk,
      resolved: options.resolved === true,
      sandbox: isCommand && (options.sandbox ?? context.sandbox ?? sandboxLevel(env) !== "none"),
      facts: tool && new Facts(tool.input, options.context ?? context.appContext, calls),
      wasCreated: (path) => context.created.has(path),
      isIgnored(path, isFolder) {
        ignored ??= new IgnoredFiles(policy, stateFolder, () => context.undo());
        return ignored.has(path, isFolder);
      },
      bannedBehindLinks(searches) {
        if (searches) bannedFiles({ policy, env });
        return bannedBehindLinks(policy.project, stateFolder);
      },
      isOwnServer: (endpoint) => isSessionPort(stateFolder, policy.project, endpoint, startsServer(effects, policy)),
    });
    if (assessment.findings.some(({ ruling }) => ruling.verdict === "ask")) {
      assessment = {
        ...assessment,
        findings: withAnswers(assessment.findings, options.grants ?? [], policy, context),
      };
    }
    const decision = explain(assessment.findings, assessment.confined, policy, env);
    const login = isCommand || options.resolved ? undefined : loginRead(assessment.findings);
    return { cwd, assessment, decision: login ? withEffect(decision, login) : decision };
  } catch (error) {
    const reason =
      error instanceof AmbitError
        ? error.message
        : `The call could not be decided (${messageOf(error)}), so it is refused.`;
    return {
      cwd: resolve(context.cwd, call.cwd ?? "."),
      decision: refusal(call, error instanceof LimitError ? "limit" : "error", reason),
    };
  }
}
