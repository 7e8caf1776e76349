import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural, printable } from "../../../../core/model/text.ts";
import type { Approval, ApproveOptions } from "../../../review/review.ts";
import type { OutputOf, ShownRequest } from "../../protocol.ts";
import { useAction } from "../hooks/use-action.ts";
import { useWasSeen } from "../hooks/use-choice.ts";
import { Button } from "../parts/button.tsx";
import { Dialog } from "../parts/dialog.tsx";
import { Failure, Notice } from "../parts/messages.tsx";
import { Code } from "../parts/text.tsx";
import { inProject } from "../wording.ts";
import type { RequestProps } from "./request.tsx";

interface Settled {
  readonly lines: readonly string[];
  /** An approval that a call may not have used yet. */
  readonly isRevocable?: boolean;
}

/** The buttons that settle a request, and then what came of it. One that cannot be shown can only be rejected. */
export function Answer(props: RequestProps & { request: ShownRequest | undefined; onFailed: () => void }): VNode {
  const { session, name, request, choice, refresh } = props;
  const [settled, setSettled] = useState<Settled | undefined>(undefined);
  const [rules, setRules] = useState<OutputOf<"rules"> | undefined>(undefined);
  const [isForSession, setForSession] = useState(false);
  const { run, error, canForce, isBusy } = useAction(props.onFailed);
  const disabled = !useWasSeen() || isBusy;

  function settle(work: () => Promise<Settled>): void {
    setRules(undefined);
    run(() => work().then(setSettled).finally(refresh));
  }
  const approve = (options: ApproveOptions): void =>
    settle(async () =>
      approved(await session.call("approve", { ...name, ...options }), request?.project, options.session),
    );
  const reject = (): void => settle(async () => rejected((await session.call("reject", name)).kind));
  function showRules(forSession: boolean): void {
    setForSession(forSession);
    run(() => session.call("rules", { ...name, session: forSession }).then(setRules));
  }
  const takeBack = (): void =>
    settle(() =>
      session.call("revoke", { id: name.id }).then(() => ({ lines: ["Taken back. The call needs a yes again."] })),
    );

  if (settled || (!choice.isListed && !isBusy)) {
    const buttons = (
      <div class="buttons">
        {settled?.isRevocable && <Button label="Take back" disabled={isBusy} onPress={takeBack} />}
        {!choice.isListed && choice.items.length > 0 && <Button label="Next request" onPress={() => choice.move(1)} />}
      </div>
    );
    const lines = settled?.lines ?? ["This request no longer waits: it was settled elsewhere, or has expired."];
    return (
      <footer>
        {settled && <Failure message={error} />}
        <Notice tone={settled ? "good" : "wary"} action={buttons}>
          {lines.map(printable).join("\n")}
        </Notice>
      </footer>
    );
  }

  const overwrite = <Button label="Overwrite" look="danger" onPress={() => approve({ force: true })} />;
  return (
    <footer>
      <Failure message={error} action={canForce && overwrite} />
      <div class="buttons">
        {request && (
          <Button
            label={request.kind === "stage" ? "Apply changes" : "Approve once"}
            shortcut="a"
            look="primary"
            disabled={disabled}
            onPress={() => approve({})}
          />
        )}
        <Button label="Reject" shortcut="r" disabled={disabled} onPress={reject} />
        {request?.kind === "call" && (
          <Button label="For this session…" disabled={disabled} onPress={() => showRules(true)} />
        )}
        {request?.kind === "call" && (
          <Button label="Remember…" shortcut="m" disabled={disabled} onPress={() => showRules(false)} />
        )}
      </div>
      {rules && request && (
        <Dialog
          title={isForSession ? "Approve for this session?" : "Remember this answer?"}
          onClose={() => setRules(undefined)}
          action={
            <Button
              label={isForSession ? "Approve for the session" : "Approve and remember"}
              look="primary"
              onPress={() => approve(isForSession ? { session: true } : { remember: true })}
            />
          }
        >
          <Rules rules={rules} project={request.project} agent={isForSession ? request.agent : undefined} />
        </Dialog>
      )}
    </footer>
  );
}

function Rules({ rules, project, agent }: { rules: OutputOf<"rules">; project: string; agent?: string }): VNode {
  return (
    <>
      <p>
        {agent ? `For the rest of this session of ${printable(agent)}` : "From now on, for every agent"} in{" "}
        <Code text={project} />, this passes without a question:
      </p>
      <ul class="rows">
        {rules.map(({ op, match, scope }) => (
          <li key={op + match} class="line">
            <p>
              <span class="op">{op}</span> <Code text={match} /> <span class="muted">{scope}</span>
            </p>
          </li>
        ))}
      </ul>
    </>
  );
}

function approved(approval: Approval, project: string | undefined, isForSession = false): Settled {
  if (approval.kind === "call") {
    return approval.remembered.length > 0
      ? { lines: [`Approved ${isForSession ? "for the session" : "and remembered"}. You can revoke the rule below.`] }
      : { lines: ["Approved. The same call now passes once."], isRevocable: true };
  }
  const leftOut = approval.leftOut.map((path) => `Left out, because the policy denies it: ${inProject(path, project)}`);
  return {
    lines: [
      `Applied ${plural(approval.changes, "change")}. Undo can restore what was replaced.`,
      ...leftOut,
      ...approval.notes,
    ],
  };
}

function rejected(kind: ShownRequest["kind"]): Settled {
  return {
    lines: [
      `Rejected. ${kind === "stage" ? "The held changes are discarded." : "If the agent tries again, it is told so."}`,
    ],
  };
}
