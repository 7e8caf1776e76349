import { layersAboveOf } from "../../../core/config/policy-loader.ts";
import { plural, printable } from "../../../core/model/text.ts";
import { loadCandidate } from "../../../tools/insight/candidate.ts";
import { readHistory } from "../../../tools/insight/history/history.ts";
import { guardedProjectAt, policyInForce } from "../../../tools/insight/history/in-force.ts";
import type { PastCall } from "../../../tools/insight/history/past-call.ts";
import { Replay, type ReplayReport } from "../../../tools/insight/replay.ts";
import { print, printError, printJson } from "../../render/terminal.ts";
import { defineCommand, JSON_OPTION } from "../command.ts";
import { changeLines, HISTORY_OPTIONS, historyLine, withHistory } from "../history-view.ts";

const WORDS = { allow: "allowed", ask: "asked about", deny: "refused" };

export default defineCommand({
  usage: ["[--policy FILE] [options] [TRANSCRIPT…]"],
  details:
    "Decides this project's past calls by FILE as if it were the project's policy, or by the policy in force.\n" +
    "Nothing is run or recorded.",
  examples: ["ambit replay --policy proposed.yaml", "ambit replay --since 7d --json"],
  options: { ...HISTORY_OPTIONS, ...JSON_OPTION },
  async run(invocation) {
    const { options } = invocation;
    const { env } = process;
    const project = await guardedProjectAt(process.cwd(), env);
    const policy = options.policy
      ? await loadCandidate(options.policy, { project, env, layersAbove: layersAboveOf(env) })
      : await policyInForce({ cwd: project, env, agent: options.agent });
    for (const notice of policy.notices) printError(printable(notice));

    const { history, report } = await withHistory(invocation, async (chosen) => {
      const replay = new Replay(policy, env, chosen.sandbox);
      const onLeftOut = replay.countsCalls ? (past: PastCall) => replay.addEarlier(past) : undefined;
      return {
        history: await readHistory({ ...chosen, project, onLeftOut }, (past) => replay.add(past)),
        report: replay.report(),
      };
    });
    if (options.json) printJson({ project, history, ...report });
    else print([historyLine(history, project), ...reportLines(report)].join("\n"));
    return 0;
  },
});

function reportLines({ changed, unchanged, changes, notReplayed, judgedByFolder }: ReplayReport): string[] {
  const limits = notReplayed.map(({ calls, reason }) => `Not replayed: ${plural(calls, "call")} ${reason}.`);
  if (judgedByFolder > 0) {
    limits.push(`Judged by folder, since the file is not on record: ${plural(judgedByFolder, "read")}.`);
  }
  return [
    ...(changed + unchanged > 0 ? [`${changed} would be decided otherwise, and ${unchanged} as before.`] : []),
    ...changeLines(changes, ({ from, to }) => `Was ${WORDS[from]}, now ${WORDS[to]}`),
    ...(limits.length > 0 ? ["", ...limits] : []),
  ];
}
