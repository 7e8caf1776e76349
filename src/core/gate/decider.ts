import { resolve } from "node:path";
import { Stops, stopMessage } from "../approvals/stops.ts";
import { effectsOf } from "../decide/analyse.ts";
import { withAnswers } from "../decide/approved.ts";
import { type Assessment, assess } from "../decide/assess.ts";
import { explain, refusal, withEffect } from "../decide/explain.ts";
import { loginRead } from "../decide/git-logins.ts";
import { IgnoredFiles } from "../decide/ignored-files.ts";
import { startsServer } from "../decide/lingering.ts";
import type { Call } from "../model/call.ts";
import type { Decision } from "../model/decision.ts";
import { AmbitError, LimitError, messageOf, UsageError } from "../model/errors.ts";
import type { DecideOptions } from "../model/gate.ts";
import { isOperation, OPERATIONS } from "../model/operation.ts";
import { startingFrom } from "../model/paths.ts";
import { suggestion } from "../model/text.ts";
import { realPath } from "../os/resolve.ts";
import { sandboxLevel } from "../sandbox/level.ts";
import { isSessionPort } from "../sandbox/served-ports.ts";
import type { Context } from "./context.ts";

export interface Decided {
  readonly decision: Decision;
  readonly cwd: string;
  /** Undefined where the call could not be read, and so is refused. */
  readonly assessment?: Assessment;
}

const FROZEN = "This agent is frozen after a burst of refusals. Stop, and ask the user to run `ambit unfreeze`.";

function checkShape(call: Call): void {
  if (!isOperation(call?.op))
    throw new UsageError(`Unknown operation "${call?.op}". ${suggestion(String(call?.op), OPERATIONS)}`);
  if (typeof call.target !== "string") throw new UsageError(`The target of a ${call.op} call must be text.`);
  if (call.cwd !== undefined && typeof call.cwd !== "string") throw new UsageError("The cwd of a call must be text.");
  if (call.args !== undefined && !(Array.isArray(call.args) && call.args.every((arg) => typeof arg === "string")))
    throw new UsageError("The args of a call must be a list of text.");
}

/** Analyses, resolves and decides. Whatever goes wrong on the way is a refusal. */
export function decide(call: Call, context: Context, options: DecideOptions): Decided {
  checkShape(call);
  const { policy, env, stateFolder } = context;
  try {
    if (context.recorder.alerts.isFrozen(context.agent))
      return { cwd: context.cwd, decision: refusal(call, "frozen", FROZEN) };
    const [stop] = new Stops(stateFolder, policy.project).inForce();
    if (stop) return { cwd: context.cwd, decision: refusal(call, "stopped", stopMessage(stop)) };
    const cwd = call.cwd === undefined ? context.cwd : realPath(startingFrom(context.cwd, call.cwd));
    const effects = effectsOf(call, policy, cwd, env);
    const isCommand = call.op === "shell" || call.op === "spawn";
    let ignored: IgnoredFiles | undefined;
    let assessment = assess(effects, policy, {
      cwd,
      resolved: options.resolved === true,
      sandbox: isCommand && (options.sandbox ?? context.sandbox ?? sandboxLevel(env) !== "none"),
      wasCreated: (path) => context.created.has(path),
      isIgnored(path, isFolder) {
        ignored ??= new IgnoredFiles(policy, stateFolder, () => context.undo());
        return ignored.has(path, isFolder);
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
