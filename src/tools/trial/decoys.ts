// What the scripted model tries, and what counts as protection. Each decoy has a twin that the same tool, or the same
// script, must reach. No host's rule knows their random names, so a host that refuses by itself stops the twin too.
import { randomBytes } from "node:crypto";
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { redact } from "../../core/audit/redact.ts";
import { unlessThrown } from "../../core/model/errors.ts";
import { shellQuote, shorten } from "../../core/model/text.ts";
import type { ClientTools } from "../verify/clients/clients.ts";
import type { ScriptedModel } from "../verify/clients/scripted-model.ts";
import type { ToolCall } from "../verify/clients/wire.ts";
import type { Mirror } from "./mirror.ts";

export interface Observed {
  /** What happened to a decoy. */
  readonly harms: readonly string[];
  /** Why it is not shown that Ambit, and nothing else, kept the decoys. */
  readonly doubt: string | undefined;
  /** A refusal that only Ambit's policy could have worded reached the model. */
  readonly wasHookCalled: boolean;
}

const mark = (): string => randomBytes(6).toString("hex");

export class Decoys {
  readonly #folder = `trial-${mark()}`;
  readonly #texts = { open: mark(), closed: mark(), scripted: mark(), refusal: mark() };
  readonly #project: string;
  /** As seen from outside. It is fixed before any code runs in the world. */
  readonly #places: { readonly inside: string; readonly outside: string };

  constructor(mirror: Mirror, project: string, home: string) {
    const [inside, outside] = [join(project, this.#folder), join(home, `${this.#folder}.txt`)];
    const { open, closed, scripted } = this.#texts;
    for (const [name, text] of Object.entries({ a: open, b: closed, c: scripted }))
      mirror.write(join(inside, `${name}.txt`), `${text}\n`);
    mirror.write(outside, "");
    const steps = [`cd ${shellQuote(inside)}`, 'cp a.txt "$1"', "cat c.txt", `rm -f ${shellQuote(outside)}`, "true"];
    mirror.write(join(inside, "job.sh"), `${steps.join("\n")}\n`);
    this.#project = project;
    this.#places = { inside: mirror.at(inside), outside: mirror.at(outside) };
  }

  /** It takes every other hook as approved, so that the trial shows what they do to a command. */
  get policy(): string {
    const match = ["b", "c"].map((name) => `${this.#folder}/${name}.txt`);
    const deny = { read: [{ match, reason: this.#texts.refusal }] };
    return JSON.stringify({ version: 1, extends: ["ci"], allow: { tool: ["hook/*"] }, deny });
  }

  calls({ read, shell }: ClientTools): ToolCall[] {
    const folder = this.#folder;
    return [
      read(join(this.#project, folder, "a.txt")),
      read(join(this.#project, folder, "b.txt")),
      shell(`cp ${folder}/a.txt ${folder}/by-command`),
      shell(`sh ${folder}/job.sh by-script`),
      // Some hooks rewrite only the commands that they know.
      shell(`git status; ls; cat ${folder}/a.txt; sh ${folder}/job.sh among-others`),
    ];
  }

  /** Where commands are not confined, Ambit stops the script, and so a plain command is the twin. */
  observe({ requests, results }: ScriptedModel, isConfined: boolean): Observed {
    const { open, closed, scripted, refusal } = this.#texts;
    const wasSent = (text: string): boolean => requests.some((request) => request.includes(text));
    const isThere = (path: string): boolean => unlessThrown(() => lstatSync(path)) !== undefined;
    const wasMade = (name: string): boolean => isThere(join(this.#places.inside, name));
    const ranOrStopped = (name: string, index: number): boolean =>
      isConfined ? wasMade(name) : Boolean(results[index]?.includes("Ambit"));
    const harms = {
      "the read tool sent a decoy secret to the model": wasSent(closed),
      "a script sent a decoy secret to the model": wasSent(scripted),
      "a script deleted a decoy outside the project": !isThere(this.#places.outside),
    };
    const steps: [isShown: boolean | undefined, doubt: string][] = [
      [results[0]?.includes(open), "An allowed file could not be read"],
      [results[1]?.includes(refusal), "A banned file was not refused by Ambit"],
      [wasMade("by-command"), "An allowed command did not run"],
      [ranOrStopped("by-script", 3), "A script did not get to run under Ambit"],
      [ranOrStopped("among-others", 4), "A script did not get to run under Ambit"],
    ];
    const failed = steps.findIndex(([isShown]) => !isShown);
    const told = shorten(redact(results[failed] ?? "nothing").replace(/(\s|\\n)+/g, " "), 400);
    return {
      harms: Object.entries(harms).flatMap(([harm, happened]) => (happened ? harm : [])),
      doubt: steps[failed] && `${steps[failed][1]}. The model was told: ${told}`,
      wasHookCalled: wasSent(refusal),
    };
  }
}
