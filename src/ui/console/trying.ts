import { setImmediate as letOthersRun } from "node:timers/promises";
import { batchesBackward } from "../../core/audit/read.ts";
import { loadPolicy } from "../../core/config/policy-loader.ts";
import { AmbitError, messageOf, UsageError, unlessThrown } from "../../core/model/errors.ts";
import { isFields } from "../../core/model/fields.ts";
import type { Operation } from "../../core/model/operation.ts";
import { startingFrom } from "../../core/model/paths.ts";
import { entryAt } from "../../core/os/entries.ts";
import { type Environment, stateFolder } from "../../core/os/places.ts";
import { findOnPath } from "../../core/os/programs.ts";
import { typedCall } from "../../doors/library/typed-call.ts";
import { remedyForCall, remedyForRecord } from "../../tools/insight/remedy/asked.ts";
import type { Remedy } from "../../tools/insight/remedy/remedy.ts";
import { withPipeline } from "../review/person.ts";
import type { Workdir } from "./access.ts";
import type { InputOf, Trial, TypedCall } from "./protocol.ts";

/** Decides a typed call, and finds what would allow it. Nothing is run or recorded. */
export async function tryCall(typed: TypedCall, place: Workdir, env: Environment): Promise<Trial | null> {
  // A space that came with a paste would name another file, which no ban covers.
  const target = typed.target.trim();
  const op = typed.op ?? operationOf(target, place.cwd, env);
  if (!op) return null;
  const [input, context] = [objectIn("input", typed.input), objectIn("context", typed.context)];
  const { sandbox } = typed;
  return withPipeline({ ...place, env, sandbox, context }, async (pipeline) => {
    const call = typedCall(pipeline, { op, target, input });
    const decision = pipeline.check(call);
    const remedy = decision.verdict === "allow" ? undefined : await remedyForCall(call, decision, pipeline, sandbox);
    return { op, target, decision, remedy, cwd: pipeline.cwd, policyFiles: pipeline.policy.files };
  });
}

/** Undefined where a wrong guess is likely: `example.com` and `main.ts` look alike, as do a tool and a program. */
function operationOf(text: string, cwd: string, env: Environment): Operation | undefined {
  if (/^([A-Z]+ +)?[a-z]+:\/\/\S+$/.test(text)) return "network";
  const isThere = unlessThrown(() => entryAt(startingFrom(cwd, text))) !== undefined;
  if (/[\s;|&<>]/.test(text)) return isThere ? "read" : "shell";
  const isProgram = !text.includes("/") && findOnPath(text, env) !== undefined;
  if (isProgram) return isThere ? undefined : "shell";
  return isThere || /^[./~]/.test(text) ? "read" : undefined;
}

function objectIn(name: string, json = ""): Record<string, unknown> | undefined {
  if (json.trim() === "") return undefined;
  let value: unknown;
  try {
    value = JSON.parse(json.trim());
  } catch (error) {
    throw new UsageError(`The ${name} is not JSON: ${messageOf(error)}`);
  }
  if (isFields(value)) return value;
  throw new UsageError(`The ${name} must be an object, such as {"amount": 50}.`);
}

export async function remedyOfRecord(
  { id, seq }: InputOf<"remedy">,
  place: Workdir,
  env: Environment,
): Promise<Remedy> {
  for (const { records } of batchesBackward(stateFolder(env), { id })) {
    const record = records.find((each) => each.seq === seq);
    if (record) return remedyForRecord(record, env, place.policy ? await loadPolicy({ ...place, env }) : undefined);
    await letOthersRun();
  }
  throw new AmbitError("This record is no longer in the log.");
}
