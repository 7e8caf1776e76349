import * as v from "valibot";
import { listed, printable, shorten, some } from "../../../core/model/text.ts";
import type { Environment } from "../../../core/os/places.ts";
import { documentSchema } from "../../../core/policy/document.ts";
import type { Policy } from "../../../core/policy/policy.ts";
import type { Need } from "./need.ts";
import { packageNeeds } from "./packages.ts";
import { ProjectFiles } from "./project-files.ts";
import { fixtureNeeds, hookNeeds, hookSetUps, remoteNeeds } from "./repository.ts";
import { serviceNeeds } from "./services.ts";

/** Of each kind. A person does not read more, and what they do not read must not be granted. */
const MOST_NEEDS = 12;
const LONGEST_TEXT = 200;
const LONGEST_COMMENT = 70;

export interface Survey {
  readonly needs: readonly Need[];
  readonly remarks: readonly string[];
}

/** Reads a project for what `policy` does not yet give it. Nothing in the project is run. */
export function surveyProject(policy: Policy, env: Environment): Survey {
  const files = new ProjectFiles(policy.project);
  const seen = new Set<string>();
  const isNew = ({ op, text }: Need): boolean => seen.size < seen.add(op + text).size;
  const isOpen = ({ op, text }: Need): boolean => op !== "network" || !policy.network(text).rule;
  const kinds = [
    packageNeeds(files),
    remoteNeeds(files, env),
    hookNeeds(files),
    serviceNeeds(files),
    fixtureNeeds(files, policy, env),
  ].map((needs) => needs.filter((need) => isNew(need) && isPlain(need) && isOpen(need)));

  const setUps = hookSetUps(files).map((command) => `\`${command}\``);
  const left = kinds.flatMap((needs) => needs.slice(MOST_NEEDS)).map(({ text }) => text);
  const remarks = [
    setUps.length > 0 &&
      `Installing this project's git hooks takes a person's yes. To spare the question, run ${listed(setUps)} yourself.`,
    left.length > 0 && `No line is proposed for ${some(left, 3)}: there are too many of their kind.`,
    files.unread.size > 0 &&
      `No line is proposed from ${some([...files.unread])}: Ambit reads only well-formed UTF-8 files of modest size.`,
  ];
  return {
    needs: kinds.flatMap((needs) => needs.slice(0, MOST_NEEDS)).map((need) => ({ ...need, why: asComment(need.why) })),
    remarks: remarks.filter((remark) => remark !== false),
  };
}

/** Whether a person would see the text as it is, and a policy can hold it. */
function isPlain({ section, op, text }: Need): boolean {
  const isVisible = text.length <= LONGEST_TEXT && printable(text) === text && !text.includes("\ufffd");
  return isVisible && v.is(documentSchema, { [section]: { [op]: [text] } });
}

function asComment(text: string): string {
  return shorten(text.replace(/[^ -~]/g, "?"), LONGEST_COMMENT);
}
