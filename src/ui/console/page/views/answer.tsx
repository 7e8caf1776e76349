import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../../../../core/model/text.ts";
import type { Approval, ShownRequest } from "../../../review/review.ts";
import type { InputOf, OutputOf, RequestName } from "../../protocol.ts";
import { useAction } from "../hooks/use-action.ts";
import { useWasSeen } from "../hooks/use-choice.ts";
import { Button } from "../parts/button.tsx";
import { Dialog } from "../parts/dialog.tsx";
import { LongList } from "../parts/long-list.tsx";
import { Failure } from "../parts/messages.tsx";
import { Code } from "../parts/text.tsx";
import { counted, inProject } from "../wording.ts";
import type { RequestProps } from "./request.tsx";
import { Settled } from "./settled.tsx";

type Terms = Omit<InputOf<"approve">, keyof RequestName>;

/** A yes that is put to the person once more, with all that it would cover. */
type Proposal = { readonly terms: Terms } & (
  | { readonly rules: OutputOf<"rules"> }
  | { readonly paths: readonly string[] }
);

interface AnswerProps extends RequestProps {
  readonly request: ShownRequest | undefined;
  readonly reload: () => void;
}

/** The buttons that settle a request, and then what came of it. One that cannot be shown can only be rejected. */
export function Answer(props: AnswerProps): VNode {
  const { name, request, choice, refresh, reload } = props;
  const [answered, setAnswered] = useState<{ approval?: Approval } | undefined>(undefined);
  const [proposal, setProposal] = useState<Proposal | undefined>(undefined);
  const { run, error, isBusy } = useAction((hasFailed) => {
    refresh();
    if (hasFailed) reload();
  });
  const disabled = !useWasSeen(request?.shown ?? "") || isBusy;

  function approve(terms: Terms): void {
    setProposal(undefined);
    run(async (server) => setAnswered({ approval: await server.call("approve", { ...name, ...terms }) }));
  }
  const reject = (): void => run((server) => server.call("reject", name).then(() => setAnswered({})));
  const proposeRules = (terms: Terms): void =>
    run(async (server) =>
      setProposal({ terms, rules: await server.call("rules", { ...name, session: terms.session }) }),
    );

  if (answered || (!choice.isListed && !isBusy)) {
    return <Settled {...props} approval={answered?.approval} project={request?.project} />;
  }
  const { kind, shown, conflicts = [] } = request ?? {};
  return (
    <footer>
      <Failure message={error} />
      {conflicts.length > 0 && !error && (
        <p class="stake">{counted(conflicts.length, "file")} changed after the command began.</p>
      )}
      <div class="buttons">
        {request && conflicts.length === 0 && (
          <Button
            label={kind === "stage" ? "Apply changes" : "Approve once"}
            shortcut="a"
            look="primary"
            disabled={disabled}
            onPress={() => approve({ shown })}
          />
        )}
        <Button label="Reject" shortcut="r" disabled={disabled} onPress={reject} />
        {conflicts.length > 0 && (
          <Button
            label="Apply and overwrite…"
            look="danger"
            disabled={disabled}
            onPress={() => setProposal({ terms: { force: true, shown }, paths: conflicts })}
          />
        )}
        {kind === "call" && (
          <>
            <Button label="For this session…" disabled={disabled} onPress={() => proposeRules({ session: true })} />
            <Button
              label="Remember…"
              shortcut="m"
              disabled={disabled}
              onPress={() => proposeRules({ remember: true })}
            />
          </>
        )}
      </div>
      {proposal && request && (
        <Confirmation
          proposal={proposal}
          request={request}
          onConfirm={() => approve(proposal.terms)}
          onClose={() => setProposal(undefined)}
        />
      )}
    </footer>
  );
}

interface ConfirmationProps {
  readonly proposal: Proposal;
  readonly request: ShownRequest;
  readonly onConfirm: () => void;
  readonly onClose: () => void;
}

function Confirmation({ proposal, request: { agent, project }, onConfirm, onClose }: ConfirmationProps): VNode {
  if ("paths" in proposal) {
    const row = (path: string): VNode => (
      <p class="line">
        <Code text={inProject(path, project)} />
      </p>
    );
    return (
      <Dialog
        title={`Overwrite ${counted(proposal.paths.length, "file")}?`}
        onClose={onClose}
        action={<Button label="Overwrite" look="danger" onPress={onConfirm} />}
      >
        <p>These changed after the command began. If any other changes first, nothing is applied.</p>
        <LongList items={proposal.paths} row={row} />
      </Dialog>
    );
  }
  const { session } = proposal.terms;
  const label = session ? "Approve for the session" : "Approve and remember";
  return (
    <Dialog
      title={session ? "Approve for this session?" : "Remember this answer?"}
      onClose={onClose}
      action={<Button label={label} look="primary" onPress={onConfirm} />}
    >
      <Rules rules={proposal.rules} project={project} agent={session ? agent : undefined} />
    </Dialog>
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
