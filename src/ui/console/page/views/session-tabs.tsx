import type { VNode } from "preact";
import { printable } from "../../../../core/model/text.ts";
import type { Entry, SessionDetail } from "../../../review/shapes.ts";
import { changeParams, type Params } from "../address.ts";
import { Button } from "../parts/button.tsx";
import { LongList } from "../parts/long-list.tsx";
import { Search } from "../parts/search.tsx";
import { Badge, Code } from "../parts/text.tsx";
import { briefly, briefMomentOf, counted, inProject } from "../wording.ts";
import { Changes } from "./changes.tsx";
import { keyOfEntry, RecordRow } from "./record.tsx";
import type { Proposal } from "./session.tsx";

/** A list of up to this many files needs no field to filter it. */
const FEW_FILES = 12;

interface TabProps {
  readonly detail: SessionDetail;
  readonly params: Params;
  readonly propose: (proposal: Proposal) => void;
}

/** By the list of a session that each shows. */
export const TABS = {
  files: { label: "Changes", none: "No change of this session stands.", Content: Files },
  edits: { label: "Edits", none: "No call of this session changed a file.", Content: Edits },
  commands: {
    label: "Commands",
    none: "It ran no command and called no tool.",
    Content: ({ detail }: TabProps) => <Entries entries={detail.commands} />,
  },
  troubles: {
    label: "Problems",
    none: "Nothing was refused, asked or failed.",
    Content: ({ detail }: TabProps) => <Entries entries={detail.troubles} />,
  },
  hosts: { label: "Hosts", none: "It tried to reach no host.", Content: Hosts },
  answers: {
    label: "Answers",
    none: "Nobody has answered or undone anything in it.",
    Content: ({ detail }: TabProps) => <Entries entries={detail.answers} />,
  },
} as const;
export const TAB_NAMES = Object.keys(TABS) as (keyof typeof TABS)[];

function Files({ detail: { session, project, files, end, answers }, params, propose }: TabProps): VNode {
  const wanted = params.path?.trim().toLowerCase();
  const shown = wanted ? files.filter(({ path }) => inProject(path, project).toLowerCase().includes(wanted)) : files;
  const undo = (path: string): void =>
    propose({ title: `Undo ${printable(inProject(path, project))}?`, target: { session, project, paths: [path] } });
  return (
    <>
      {(files.length > FEW_FILES || params.path) && (
        <search class="toolbar">
          <Search
            label="Filter by path"
            placeholder="Filter by path"
            value={params.path}
            onChange={(path, isSameStep) => changeParams({ path }, isSameStep)}
          />
        </search>
      )}
      {shown.length === 0 && <p class="card more muted">No changed path holds this text.</p>}
      <Changes
        of={{ session, project }}
        version={`${end} ${answers.length}`}
        changes={shown}
        project={project}
        onUndo={undo}
      />
    </>
  );
}

function Edits({ detail: { edits, project }, propose }: TabProps): VNode {
  return (
    <LongList
      items={edits}
      keyOf={({ id }) => id}
      row={({ id, time, summary, files, isUndone }) => (
        <div class="with-button">
          <div class="line">
            <span class="grow">
              <Code text={briefly(summary, project)} />
            </span>
            <span class="muted figure aside">
              {isUndone ? "undone" : counted(files, "file")} · {briefMomentOf(time)}
            </span>
          </div>
          <Button
            label="Undo…"
            about={printable(briefly(summary, project))}
            look="small"
            disabled={isUndone}
            onPress={() => propose({ title: "Undo this call?", target: { id } })}
          />
        </div>
      )}
    />
  );
}

function Entries({ entries }: { entries: readonly Entry[] }): VNode {
  return <LongList items={entries} keyOf={keyOfEntry} row={(entry) => <RecordRow entry={entry} isInSession />} />;
}

function Hosts({ detail: { hosts } }: TabProps): VNode {
  return (
    <LongList
      items={hosts}
      row={({ host, reached, refused }) => (
        <div class="line">
          <span class="grow">
            <Code text={host} />
          </span>
          {reached > 0 && <Badge word={`${reached.toLocaleString()} reached`} tone="good" />}
          {refused > 0 && <Badge word={`${refused.toLocaleString()} refused`} tone="bad" />}
        </div>
      )}
    />
  );
}
