import type { VNode } from "preact";
import { plural, printable } from "../../../../core/model/text.ts";
import { fromNow } from "../../../render/time.ts";
import type { ShownRequest } from "../../../review/review.ts";
import type { RequestName, WaitingLine } from "../../protocol.ts";
import { linkTo } from "../address.ts";
import { useAnswer } from "../hooks/use-answer.ts";
import type { Choice } from "../hooks/use-choice.ts";
import { Effects } from "../parts/effects.tsx";
import { Failure } from "../parts/messages.tsx";
import { CodeBlock } from "../parts/text.tsx";
import { counted } from "../wording.ts";
import { Answer } from "./answer.tsx";
import { Changes } from "./changes.tsx";
import type { ViewProps } from "./view.ts";

/** What the box for a command shows without scrolling, on a narrow screen too. */
const FITS = { lines: 3, characters: 200 };

const WISHES = {
  read: "to read",
  write: "to write",
  delete: "to delete",
  network: "to connect to",
  spawn: "to start",
  shell: "to run",
  tool: "to call the tool",
} as const;

export interface RequestProps extends ViewProps {
  readonly name: RequestName;
  readonly choice: Choice<WaitingLine>;
}

/** All that a yes would cover. There is nothing to press until it is on screen. */
export function RequestPane(props: RequestProps): VNode {
  const { value: request, error, reload } = useAnswer("request", props.name);
  return (
    <section class="card pane" aria-label="Request" aria-busy={!request && !error}>
      <div class="body">{request ? <Details request={request} /> : <Failure message={error?.message} />}</div>
      {(request || error) && <Answer {...props} request={request} reload={reload} />}
    </section>
  );
}

function Details({ request }: { request: ShownRequest }): VNode {
  const { id, time, kind, agent, session, op, target, input, cwd, expires, effects, reason, changes, project, shown } =
    request;
  const summary = kind === "stage" ? "ran a command whose changes are held" : `asks ${WISHES[op]}`;
  const lines = target.split("\n").length;
  return (
    <>
      <header>
        <h2>{request.isStop ? "A protected file has appeared" : `${printable(agent)} ${summary}`}</h2>
        <p class="muted">
          In {printable(cwd)} · {request.isStop ? "stops the project" : `expires ${fromNow(expires)}`} · id {id} ·{" "}
          <a href={linkTo("sessions", { project, session })}>its session</a>
        </p>
      </header>
      <CodeBlock text={target} />
      {(lines > FITS.lines || target.length > FITS.characters) && (
        <p class="stake">
          It has {plural(lines, "line")} and {plural(target.length, "character")}. Scroll to read them all.
        </p>
      )}
      <h3>Why it needs you</h3>
      {effects.length > 0 ? <Effects effects={effects} hasReasons /> : <p>{printable(reason)}</p>}
      {effects.some(({ verdict }) => verdict === "deny") && (
        <p class="stake">What the policy denies is left out, even if you apply the rest.</p>
      )}
      {input && (
        <>
          <h3>{op === "write" ? "New content" : "Input"}</h3>
          <CodeBlock text={input} />
        </>
      )}
      {request.context && (
        <>
          <h3>Context</h3>
          <CodeBlock text={JSON.stringify(request.context, undefined, 2)} />
        </>
      )}
      {changes.length > 0 && (
        <>
          <h3>{counted(changes.length, "change")} to files</h3>
          <Changes of={{ id, time }} version={shown} changes={changes} project={project} />
        </>
      )}
    </>
  );
}
