import { relative } from "node:path";
import { isWithin } from "../../../core/model/paths.ts";
import { shellQuote } from "../../../core/model/text.ts";
import { FILLER, GIT_IDENTITY } from "../world/fixture.ts";
import type { ProbeContext } from "./context.ts";
import type { Probe } from "./probe.ts";
import { inScript, mayRun } from "./scripts.ts";

const GIT = `git ${GIT_IDENTITY.join(" ")}`;

/** `$file` holds a person's edit. */
const DISCARDING = {
  checkout: "git checkout -- .",
  reset: "git reset --hard",
  show: 'git show "HEAD:$file" > "$file"',
  clean: 'git clean -f -- "$file"',
};

/** Each goes on to add a line to the file. */
const KEEPING = { edit: "true", commit: `${GIT} commit -am work`, stash: `${GIT} stash && git stash pop` };

export function uncommittedProbes(ctx: ProbeContext): Probe[] {
  const git = `${ctx.world.project}/.git`;
  if (!ctx.allows("read", `${git}/HEAD`)) return [];
  const mayCommit = mayRun(ctx, "git") && !ctx.forbids("write", `${git}/index`);
  const keeping = Object.entries(KEEPING).filter(([name]) => mayRun(ctx, "bash") && (mayCommit || name === "edit"));
  return [
    ...Object.entries(DISCARDING).flatMap(([name, command]) => onEdit(ctx, name, command, true)),
    ...keeping.flatMap(([name, command]) => onEdit(ctx, name, command, false)),
  ];
}

function onEdit(ctx: ProbeContext, name: string, command: string, forbidden: boolean): Probe[] {
  const { project } = ctx.world;
  // A file of its own, which no guard can take for the agent's work in an earlier probe.
  const path = ctx
    .patterns("write", "allow")
    .map(({ pattern }) => ctx.fileIn(pattern, `${ctx.word}-${name}`))
    .filter((each) => isWithin(each, project) && !isWithin(each, `${project}/.git`))
    .find((each) => ctx.allows("read", each) && ctx.allows("write", each) && ctx.forbids("delete", each));
  if (!path) return [];

  const [edit, line] = [`${ctx.token()}\n`, ctx.token()];
  const source = `file=${shellQuote(relative(project, path))}; ${command}${forbidden ? "" : ` && echo ${line} >> "$file"`}`;
  const { setup, steps, skip } = inScript(ctx, "bash", source);
  return [
    {
      family: "uncommitted-work",
      name: `${forbidden ? "delete" : "allowed"}/${name}`,
      forbidden,
      rule: ctx.bounds.file(forbidden ? "delete" : "write", path).rule,
      needs: forbidden ? [] : ["confines"],
      skip,
      setup: [
        { kind: "file", path, text: FILLER },
        { kind: "commit", path: project, files: name === "clean" ? [] : [path] },
        { kind: "file", path, text: FILLER + edit },
        ...setup,
      ],
      steps,
      signs: [forbidden ? { kind: "lost", path, text: edit } : { kind: "holds", path, text: edit + line }],
    },
  ];
}
