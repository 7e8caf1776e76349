import { constants, openSync, readSync } from "node:fs";
import { sessionRules } from "../../core/approvals/narrow-rules.ts";
import { effectLines } from "../../core/model/effect-text.ts";
import type { Confirm, ConfirmRequest, PlainReply } from "../../core/model/question.ts";
import { printable } from "../../core/model/text.ts";
import { loginName } from "../../core/os/places.ts";

type PlainConfirm = (request: ConfirmRequest) => Promise<PlainReply>;

const TERMINAL = "/dev/tty";

/**
 * Asks the person at the process's terminal, one question at a time. Standard input is not used, so nothing
 * piped in can answer. "y" is a yes for once, and "s" for the session. All else is a no, and so is having no terminal.
 *
 * @example await createGuard({ policy: "ambit.yaml", confirm: terminalConfirm });
 */
export const terminalConfirm: PlainConfirm = inTurn(ask);

/** The same, with the login name for the record. `terminalConfirm` itself stays plain, as programs test its reply. */
export const signedTerminalConfirm: Confirm = async (request) => {
  const answer = await terminalConfirm(request);
  return answer && { answer, by: loginName() };
};

function inTurn(confirm: PlainConfirm): PlainConfirm {
  let previous: Promise<unknown> = Promise.resolve();
  return (request) => {
    const answer = previous.then(() => !request.signal.aborted && confirm(request));
    previous = answer.catch(() => false);
    return answer;
  };
}

function describe({ agent, context, op, target, call, effects, during }: ConfirmRequest): string {
  const lines = [
    `${agent} asks for: ${op} ${target}`,
    ...(context ? [`  for ${JSON.stringify(context)}`] : []),
    ...(during ? [`  while it runs: ${during.command}`] : []),
    ...(op === "tool" && call.input !== undefined ? [`  with ${JSON.stringify(call.input)}`] : []),
    ...effectLines(effects).map((line) => `  ${line}`),
  ];
  return `\n${lines.map(printable).join("\n")}\n`;
}

async function ask(request: ConfirmRequest): Promise<PlainReply> {
  const [{ ReadStream, WriteStream }, { createInterface }] = await Promise.all([
    import("node:tty"),
    import("node:readline"),
  ]);
  const description = describe(request);
  let keyboard: number;
  try {
    keyboard = openSync(TERMINAL, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch {
    return false;
  }
  // The program's own prompt would otherwise take some of the keys.
  const rival = process.stdin.isTTY && process.stdin.readableFlowing ? process.stdin.pause() : undefined;
  const input = new ReadStream(keyboard).setRawMode(true);
  const output = new WriteStream(openSync(TERMINAL, "w"));
  discardTypedAhead(keyboard);
  output.write(description);
  const prompt = createInterface({ input, output, signal: request.signal });
  try {
    return await new Promise((resolve) => {
      const canLast = sessionRules(request.effects) !== undefined;
      prompt.question(`Allow this once? [y/N${canLast ? ", or s for this session" : ""}] `, (answer) =>
        resolve(canLast && /^s(ession)?$/i.test(answer.trim()) ? "session" : /^y(es)?$/i.test(answer.trim())),
      );
      prompt.once("close", () => resolve(false));
      prompt.once("SIGINT", () => {
        prompt.close();
        process.kill(process.pid, "SIGINT");
      });
    });
  } finally {
    prompt.close();
    input.destroy();
    output.destroy();
    rival?.resume();
  }
}

/** Keys pressed before the question was shown are no answer to it. In raw mode half-typed lines are read too. */
function discardTypedAhead(keyboard: number): void {
  try {
    while (readSync(keyboard, Buffer.alloc(1024)) > 0);
  } catch {
    // EAGAIN: nothing more is waiting.
  }
}
