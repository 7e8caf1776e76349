import type { VNode } from "preact";
import { plural, printable } from "../../../../core/model/text.ts";
import { fromNow } from "../../../render/time.ts";
import { useAction } from "../hooks/use-action.ts";
import { Button } from "../parts/button.tsx";
import { Failure, Notice } from "../parts/messages.tsx";
import type { ViewProps } from "./view.ts";

/** Frozen agents and undelivered alerts, which stand above every view. */
export function Troubles({ overview: { frozen, undelivered }, refresh }: ViewProps): VNode {
  const { run, error, isBusy } = useAction(refresh);
  const unfreeze = (agent: string): void => run((server) => server.call("unfreeze", { agent }));
  return (
    <>
      <Failure message={error} />
      {frozen.map(({ agent, since, reason }) => (
        <Notice
          key={agent}
          tone="bad"
          action={<Button label="Unfreeze" disabled={isBusy} onPress={() => unfreeze(agent)} />}
        >
          <b>{printable(agent)} is frozen.</b> {printable(reason)}, {fromNow(Date.parse(since))}. All its calls are
          refused.
        </Notice>
      ))}
      {undelivered.map(({ kind, count, problem }, index) => (
        <Notice key={index} tone="wary">
          <b>
            {plural(count, "alert")} could not be sent to a {kind}.
          </b>{" "}
          {printable(problem)}
        </Notice>
      ))}
    </>
  );
}
