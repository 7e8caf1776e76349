import type { ProgramEntry } from "../../model/program.ts";
import { isListed } from "../options.ts";
import { lookUpIn, type Program, type Programs } from "../program.ts";
import { ambitPrograms } from "./ambit.ts";
import { archivePrograms } from "./archives.ts";
import { awkPrograms } from "./awk.ts";
import { buildPrograms } from "./builds.ts";
import { copyingPrograms } from "./copying.ts";
import { downloadPrograms } from "./downloads.ts";
import { filePrograms } from "./files.ts";
import { findPrograms } from "./find.ts";
import { ghPrograms } from "./gh.ts";
import { gitPrograms } from "./git/git.ts";
import { interpreterPrograms } from "./interpreters.ts";
import { loginPrograms } from "./logins.ts";
import { machinePrograms } from "./machine.ts";
import { macPrograms } from "./macos.ts";
import { makingPrograms } from "./making.ts";
import { namePrograms } from "./names.ts";
import { packagePrograms } from "./packages.ts";
import { patchPrograms } from "./patch.ts";
import { remotePrograms } from "./remote.ts";
import { searchPrograms } from "./search.ts";
import { sedPrograms } from "./sed.ts";
import { structuredPrograms } from "./structured.ts";
import { textPrograms } from "./text.ts";
import { wrapperPrograms } from "./wrappers.ts";

/** The most used come first. */
export const PROGRAM_GROUPS: readonly (() => Programs)[] = [
  gitPrograms,
  textPrograms,
  sedPrograms,
  searchPrograms,
  namePrograms,
  filePrograms,
  makingPrograms,
  ghPrograms,
  packagePrograms,
  buildPrograms,
  interpreterPrograms,
  findPrograms,
  wrapperPrograms,
  structuredPrograms,
  copyingPrograms,
  machinePrograms,
  awkPrograms,
  downloadPrograms,
  archivePrograms,
  remotePrograms,
  patchPrograms,
  macPrograms,
  loginPrograms,
  ambitPrograms,
];

const shipped = lookUpIn(PROGRAM_GROUPS);

/** A policy's entry cannot replace one that ships, so it can never hide what `rm` or `git` does. */
export function findProgram(name: string, own: Readonly<Record<string, ProgramEntry>>): Program | undefined {
  const unversioned = name.replace(/(?<=^(?:python|pip|ruby|perl|php))[\d.]+$/, "");
  return shipped(unversioned) ?? Object.entries(own).find(([names]) => isListed(name, names))?.[1];
}
