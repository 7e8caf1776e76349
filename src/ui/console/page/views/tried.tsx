import type { VNode } from "preact";
import type { Operation } from "../../../../core/model/operation.ts";
import { printable } from "../../../../core/model/text.ts";
import type { Trial, TypedCall } from "../../protocol.ts";
import { useAnswer } from "../hooks/use-answer.ts";
import { Button } from "../parts/button.tsx";
import { Effects } from "../parts/effects.tsx";
import { Fold } from "../parts/fold.tsx";
import { Empty, Failure } from "../parts/messages.tsx";
import { CodeBlock, Facts, toneOf } from "../parts/text.tsx";
import { RemedyView } from "./remedy.tsx";

/** The policy may be edited and trusted while its answer is on screen. */
const REFRESH_MS = 2000;
const VERDICT_TITLES = { allow: "Allowed", ask: "A person is asked", deny: "Denied" } as const;
const READ_AS: Readonly<Record<Operation, string>> = {
  read: "a file to read",
  write: "a file to write",
  delete: "a file to delete",
  network: "a host to reach",
  spawn: "a program to start",
  shell: "a command to run",
  tool: "a tool to call",
};

export function Tried({ call, onChoose }: { call: TypedCall; onChoose: (op: Operation) => void }): VNode {
  const { value: trial, error } = useAnswer("check", call, REFRESH_MS);
  if (trial === null && !error) {
    return (
      <Empty icon="try" title="What is this?">
        <span class="buttons">
          {(["read", "network", "shell", "tool"] as const).map((op) => (
            <Button key={op} label={READ_AS[op].replace("a", "A")} onPress={() => onChoose(op)} />
          ))}
        </span>
      </Empty>
    );
  }
  return <div class="body">{trial && !error ? <Verdict {...trial} /> : <Failure message={error?.message} />}</div>;
}

function Verdict({ op, target, decision, remedy, cwd, policyFiles }: Trial): VNode {
  const { verdict, confined, reason, effects } = decision;
  return (
    <>
      <header class="verdict-line">
        <h2 class={`verdict ${toneOf(verdict)}`}>{VERDICT_TITLES[verdict]}</h2>
        <p class="muted">as {READ_AS[op]}</p>
      </header>
      <CodeBlock text={target} />
      {effects.length > 0 && <Effects effects={effects} />}
      {remedy && <RemedyView remedy={remedy} />}
      <Facts
        facts={[
          ["Folder", cwd],
          ["Policy", policyFiles.join("\n") || "No file is in force"],
          ["Runs", confined && verdict !== "deny" ? "In the sandbox" : undefined],
        ]}
      />
      {verdict !== "allow" && (
        <div class="rows">
          <Fold
            summary={<span class="grow muted">What the agent would be told</span>}
            content={() => <p class="line">{printable(reason)}</p>}
          />
        </div>
      )}
    </>
  );
}
