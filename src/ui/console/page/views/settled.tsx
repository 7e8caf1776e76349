import type { VNode } from "preact";
import { MEANINGS } from "../../../../core/model/outcome.ts";
import { printable } from "../../../../core/model/text.ts";
import type { Approval } from "../../../review/review.ts";
import { useAction } from "../hooks/use-action.ts";
import { useAnswer } from "../hooks/use-answer.ts";
import { Button } from "../parts/button.tsx";
import { Failure, Notice } from "../parts/messages.tsx";
import { TONE_OF } from "../parts/outcome.tsx";
import { counted, inProject } from "../wording.ts";
import type { RequestProps } from "./request.tsx";

const REFRESH_MS = 1000;

interface SettledProps extends RequestProps {
  /** What this page's own yes gave. */
  readonly approval: Approval | undefined;
  readonly project: string | undefined;
}

/** What has become of a request that no longer waits, whoever settled it. It is asked for, never remembered. */
export function Settled({ name, choice, approval, project }: SettledProps): VNode {
  const { value: outcome, error, reload } = useAnswer("outcome", name, REFRESH_MS);
  const takingBack = useAction(reload);
  const takeBack = (): void => takingBack.run((server) => server.call("revoke", { id: name.id }));
  const buttons = (
    <div class="buttons">
      {outcome === "approved" && <Button label="Take back" disabled={takingBack.isBusy} onPress={takeBack} />}
      {!choice.isListed && choice.items.length > 0 && <Button label="Next request" onPress={() => choice.move(1)} />}
    </div>
  );
  return (
    <footer>
      <Failure message={takingBack.error ?? error?.message} />
      {outcome && (
        <Notice tone={TONE_OF[outcome] === "answered" ? "good" : "wary"} action={buttons}>
          {[MEANINGS[outcome], ...notesOn(approval, project)].map(printable).join("\n")}
        </Notice>
      )}
    </footer>
  );
}

function notesOn(approval: Approval | undefined, project: string | undefined): string[] {
  if (approval?.kind !== "stage") return [];
  return [
    `Applied ${counted(approval.changes, "change")}. Undo can restore what was replaced.`,
    ...approval.leftOut.map((path) => `Left out, because the policy denies it: ${inProject(path, project)}`),
  ];
}
