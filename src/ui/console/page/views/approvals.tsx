import type { VNode } from "preact";
import type { RememberedRule } from "../../../../core/approvals/remembered.ts";
import { printable } from "../../../../core/model/text.ts";
import { fromNow } from "../../../render/time.ts";
import { useAction } from "../hooks/use-action.ts";
import { useChoice } from "../hooks/use-choice.ts";
import { Button } from "../parts/button.tsx";
import { Empty, Failure, Heading } from "../parts/messages.tsx";
import { Picker } from "../parts/picker.tsx";
import { Code } from "../parts/text.tsx";
import { inProject } from "../wording.ts";
import { RequestPane } from "./request.tsx";
import type { ViewProps } from "./view.ts";

export function Approvals(props: ViewProps): VNode {
  const { waiting } = props.overview;
  const linked = waiting.find(({ id }) => id === props.params.id);
  const choice = useChoice(waiting, ({ id, time }) => `${id} ${time}`, linked);
  const { chosen } = choice;
  return (
    <>
      <Heading title="Approvals">One yes covers one operation, exactly as it is shown here.</Heading>
      {chosen ? (
        <div class="split">
          <Picker
            label="Waiting requests"
            choice={choice}
            entryOf={({ kind, op, target, project, agent, time }) => ({
              title: op === "shell" || op === "spawn" ? target : inProject(target, project),
              tag: kind === "stage" ? "held changes" : op,
              agent,
              project,
              time,
            })}
          />
          <RequestPane
            key={choice.keyOf(chosen)}
            {...props}
            name={{ id: chosen.id, time: chosen.time }}
            choice={choice}
          />
        </div>
      ) : (
        <div class="card">
          <Empty icon="done" title="Nothing waits for you">
            A call that needs a yes appears here if its agent cannot ask you itself. So do the changes of a command that
            went beyond the policy.
          </Empty>
        </div>
      )}
      <Lasting {...props} title="Approved for a session" answers={props.overview.forSessions} />
      <Lasting {...props} title="Remembered answers" answers={props.overview.remembered} />
    </>
  );
}

interface LastingProps extends ViewProps {
  readonly title: string;
  readonly answers: readonly (RememberedRule & { readonly agent?: string })[];
}

function Lasting({ refresh, title, answers }: LastingProps): VNode | null {
  const { run, error, isBusy } = useAction(refresh);
  if (answers.length === 0) return null;
  return (
    <section aria-label={title}>
      <h2 class="section">{title}</h2>
      <Failure message={error} />
      <ul class="card rows">
        {answers.map(({ id, op, match, project, agent, time }) => (
          <li key={id} class="line">
            <div class="grow">
              <p>
                <span class="op">{op}</span> <Code text={match} />
              </p>
              <p class="muted">
                In {printable(agent ? `${project}, for ${agent}` : project)} · {fromNow(time)}
              </p>
            </div>
            <Button label="Revoke" disabled={isBusy} onPress={() => run((server) => server.call("revoke", { id }))} />
          </li>
        ))}
      </ul>
    </section>
  );
}
