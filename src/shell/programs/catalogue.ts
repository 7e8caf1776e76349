import type { ProgramEntry } from "../../model/program.ts";
import { isListed } from "../options.ts";
import type { Program, Programs } from "../program.ts";
import { AMBIT } from "./ambit.ts";
import { ARCHIVES } from "./archives.ts";
import { AWK } from "./awk.ts";
import { COPYING } from "./copying.ts";
import { DOWNLOADS } from "./downloads.ts";
import { FILES } from "./files.ts";
import { FIND } from "./find.ts";
import { GH } from "./gh.ts";
import { GIT } from "./git/git.ts";
import { INTERPRETERS } from "./interpreters.ts";
import { MACHINE } from "./machine.ts";
import { PACKAGES } from "./packages.ts";
import { PATCH } from "./patch.ts";
import { REMOTE } from "./remote.ts";
import { SEARCH } from "./search.ts";
import { SED } from "./sed.ts";
import { STRUCTURED } from "./structured.ts";
import { TEXT } from "./text.ts";
import { WRAPPERS } from "./wrappers.ts";

export const PROGRAMS: readonly Programs[] = [
  AMBIT,
  ARCHIVES,
  AWK,
  COPYING,
  DOWNLOADS,
  FILES,
  FIND,
  GH,
  GIT,
  INTERPRETERS,
  MACHINE,
  PACKAGES,
  PATCH,
  REMOTE,
  SEARCH,
  SED,
  STRUCTURED,
  TEXT,
  WRAPPERS,
];

const BY_NAME: ReadonlyMap<string, Program> = new Map(
  PROGRAMS.flatMap((group) => Object.entries(group)).flatMap(([names, program]) =>
    names.split(" ").map((name) => [name, program] as const),
  ),
);

/** A policy's entry cannot replace one that ships, so it can never hide what `rm` or `git` does. */
export function findProgram(name: string, own: Readonly<Record<string, ProgramEntry>>): Program | undefined {
  return (
    BY_NAME.get(name) ??
    BY_NAME.get(name.replace(/(?<=^(?:python|pip|ruby|perl|php))[\d.]+$/, "")) ??
    Object.entries(own).find(([names]) => isListed(name, names))?.[1]
  );
}
