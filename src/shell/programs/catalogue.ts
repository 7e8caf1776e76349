import type { ProgramEntry } from "../../model/program.ts";
import { isListed } from "../options.ts";
import type { Program, Programs } from "../program.ts";
import { FILES } from "./files.ts";

export const PROGRAMS: Programs = { ...FILES };

const BY_NAME: ReadonlyMap<string, Program> = new Map(
  Object.entries(PROGRAMS).flatMap(([names, program]) => names.split(" ").map((name) => [name, program] as const)),
);

/** A policy's entry cannot replace one that ships, so it can never hide what `rm` or `git` does. */
export function findProgram(name: string, own: Readonly<Record<string, ProgramEntry>>): Program | undefined {
  return (
    BY_NAME.get(name) ??
    Object.entries(own).find(([names]) => isListed(name, names))?.[1] ??
    BY_NAME.get(name.replace(/(?<=^(?:python|pip|ruby|perl|php))[\d.]+$/, ""))
  );
}
