import { writeFileSync } from "node:fs";
import { isAbsolute } from "node:path";
import { UsageError } from "../../../core/model/errors.ts";
import { suggestion } from "../../../core/model/text.ts";
import { markedAnswer } from "../../../doors/hosts/hook.ts";
import { HOST_NAMES } from "../../../doors/hosts/host.ts";
import { answerOneCall } from "../../../doors/hosts/one-call.ts";
import { PROBE_VARIABLE } from "../../../doors/hosts/probe.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  usage: ["HOST"],
  details: `Reads the host's JSON on standard input and answers in the form that the host obeys. A refusal, too, has exit status 0.\nHosts: ${HOST_NAMES.join(", ")}.`,
  examples: ["ambit hook claude-code < call.json"],
  options: {
    "guarded-only": { help: "Leave alone the sessions in folders that have no policy" },
    installed: { help: "The same, for the installed script: mark the answer, and start the resident process" },
  },
  operandChoices: HOST_NAMES,
  async run({ operands, options }) {
    const host = HOST_NAMES.find((name) => name === operands[0]);
    if (!host || operands.length > 1)
      throw new UsageError(`Name one host. ${suggestion(operands[0] ?? "", HOST_NAMES)}`);
    const { env, pid } = process;
    const isInstalled = options.installed === true;
    const node = isAbsolute(process.argv0) ? process.argv0 : process.execPath;
    const reply = await answerOneCall({
      host,
      env,
      pid,
      node,
      isGuardedOnly: isInstalled || options["guarded-only"] === true,
      cwd: process.cwd(),
      policy: options.policy,
    });
    writeFileSync(1, isInstalled ? markedAnswer(reply) : reply && `${reply}\n`);
    if (isInstalled && process.platform === "linux" && !env[PROBE_VARIABLE]) {
      // Without the resident process, the next call is only slower.
      await import("../../../doors/resident/wake.ts").then(({ wakeResident }) => wakeResident(env)).catch(() => {});
    }
    return 0;
  },
});
