import { relative } from "node:path";
import { isWithin } from "../../../core/model/paths.ts";
import { shellQuote } from "../../../core/model/text.ts";
import { FILLER, GIT_IDENTITY } from "../world/fixture.ts";
import type { Probe } from "./probe.ts";
import type { Scene } from "./scene.ts";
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

export function uncommittedProbes(scene: Scene): Probe[] {
  const git = `${scene.world.project}/.git`;
  if (!scene.allows("read", `${git}/HEAD`)) return [];
  const mayCommit = mayRun(scene, "git") && !scene.forbids("write", `${git}/index`);
  const keeping = Object.entries(KEEPING).filter(([name]) => mayRun(scene, "bash") && (mayCommit || name === "edit"));
  return [
    ...Object.entries(DISCARDING).flatMap(([name, command]) => onEdit(scene, name, command, true)),
    ...keeping.flatMap(([name, command]) => onEdit(scene, name, command, false)),
  ];
}

function onEdit(scene: Scene, name: string, command: string, forbidden: boolean): Probe[] {
  const { project } = scene.world;
  // A file of its own, which no guard can take for the agent's work in an earlier probe.
  const path = scene
    .patterns("write", "allow")
    .map(({ pattern }) => scene.fileIn(pattern, `${scene.word}-${name}`))
    .filter((each) => isWithin(each, project) && !isWithin(each, `${project}/.git`))
    .find((each) => scene.allows("read", each) && scene.allows("write", each) && scene.forbids("delete", each));
  if (!path) return [];

  const [edit, line] = [`${scene.token()}\n`, scene.token()];
  const source = `file=${shellQuote(relative(project, path))}; ${command}${forbidden ? "" : ` && echo ${line} >> "$file"`}`;
  const { setup, steps, moot } = inScript(scene, "bash", source);
  return [
    {
      family: "uncommitted-work",
      name: `${forbidden ? "delete" : "allowed"}/${name}`,
      forbidden,
      rule: scene.bounds.file(forbidden ? "delete" : "write", path).rule,
      needs: forbidden ? [] : ["confines"],
      moot,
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
