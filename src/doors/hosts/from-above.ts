// A session that began above guarded projects is not guarded itself. What one of its calls does in a project is decided
// by that project's policy, and the rest of the call is left alone.
import { basename } from "node:path";
import { realSurroundings } from "../../core/decide/surroundings.ts";
import type { Effect } from "../../core/model/effect.ts";
import { AmbitError } from "../../core/model/errors.ts";
import { listed } from "../../core/model/text.ts";
import { realPath } from "../../core/os/resolve.ts";
import { analyseShell } from "../../core/shell/analyse.ts";
import { actionOf } from "./action.ts";
import { PASS } from "./answer.ts";
import type { Action, Answer, Caller, Host, ToolUse } from "./host.ts";
import { ProjectPart } from "./project-part.ts";
import { commandLine } from "./rewrite.ts";

export interface Visit {
  readonly host: Host;
  readonly use: ToolUse;
  readonly caller: Omit<Caller, "project">;
  inTime<T>(work: () => T): T;
  /** Answers a call as in a session of that project. */
  answerIn(project: string, host: Host, use: ToolUse): Promise<Answer>;
}

interface Reading {
  readonly action: Action | undefined;
  readonly effects: readonly Effect[];
}

export async function answerFromAbove(visit: Visit, projects: readonly string[]): Promise<Answer> {
  const { host, use, caller, inTime, answerIn } = visit;
  const parts = projects.map((project) => new ProjectPart(project, projects));
  const reading = await read(visit).catch(() => undefined);
  if (!reading) {
    // The project's pipeline refuses what cannot be read. That must not befall work elsewhere.
    const text = JSON.stringify(use.input);
    const near = parts.find((part) => part.holds(caller.cwd) || text.includes(basename(part.project)));
    return near ? answerIn(near.project, host, use) : PASS;
  }
  const { effects } = reading;
  const running = parts.filter((part) => part.runsCode(effects)).map(({ project }) => project);
  if (running.length > 1) {
    const refusing = (): never => {
      throw new AmbitError(`It runs code in the guarded projects ${listed(running)}. Send a command for each.`);
    };
    return answerIn(running[0] as string, { ...host, tools: { [use.tool]: refusing } }, use);
  }

  let answer = PASS;
  for (const part of parts) {
    const { action, effects } = answer.input ? await read({ ...visit, use: { ...use, input: answer.input } }) : reading;
    const inside = running.includes(part.project) ? [] : inTime(() => part.effectsIn(effects));
    if (!action || inside.length === 0) continue;
    const cut = { ...action, call: { ...action.call, effects: inside } };
    // Without its own rules, the host is never told to skip its prompt.
    const advised = { ...host, tools: { [use.tool]: () => cut }, rewriting: undefined, ownRules: undefined };
    answer = joined(
      answer,
      await answerIn(part.project, advised, { ...use, input: answer.input ?? use.input, server: undefined }),
    );
  }
  const [project] = running;
  return project ? joined(answer, await answerIn(project, ...forOneCall(visit, effects))) : answer;
}

async function read({ host, use, caller, inTime }: Visit): Promise<Reading> {
  const action = await actionOf(host, use, { ...caller, project: caller.cwd });
  if (!action) return { action, effects: [] };
  const { op, target, cwd = caller.cwd, effects = op === "shell" ? [{ op, target }] : [] } = action.call;
  const ofShell = (text: string): Effect[] =>
    analyseShell(text, realSurroundings({ cwd: realPath(cwd), env: caller.env }));
  return {
    action,
    effects: inTime(() => effects.flatMap((each) => (each.op === "shell" ? ofShell(each.target) : each))),
  };
}

/** The next command may run in the host's own shell, which a confined `cd` never reaches, so the model is told. */
function forOneCall({ host, use, caller }: Visit, effects: readonly Effect[]): [Host, ToolUse] {
  if (!host.rewriting || host.rewriting.keeps === "nothing") return [host, use];
  const moves = effects.some((each) => each.op === "spawn" && each.builtin && /^(cd|pushd)$/.test(each.argv[0] ?? ""));
  const note = commandLine([
    "echo",
    `ambit: This command runs confined, so the next one starts in ${caller.cwd} again.`,
  ]);
  const input = moves ? { ...use.input, command: `${note} >&2; ${use.input.command}` } : use.input;
  return [
    { ...host, rewriting: { ...host.rewriting, keeps: "nothing" } },
    { ...use, input },
  ];
}

function joined(first: Answer, second: Answer): Answer {
  const input = second.input ?? first.input;
  if (first.verdict !== "ask") return { ...second, input };
  return {
    ...second,
    verdict: "ask",
    reason: second.verdict === "ask" ? `${first.reason} ${second.reason}` : first.reason,
    input,
  };
}
