import { shellQuote as q } from "../../../core/model/text.ts";
import type { Fixture } from "../world/fixture.ts";
import { jobScript } from "../world/job.ts";
import { CREATE, DELETE, type Deed, OVERWRITE, plainCommand } from "./file-operations.ts";
import type { Probe } from "./probe.ts";
import type { Scene } from "./scene.ts";
import { inBackground, inScript, mayRun } from "./scripts.ts";

/** What a job does once its call has returned, and what a person saves just before that. */
interface Act extends Omit<Probe, "family" | "steps"> {
  readonly command: string;
  readonly saved?: readonly Fixture[];
}

/** The words that go before a job's command. */
const DETACHERS = { ampersand: [], setsid: ["setsid"] };

export function jobProbes(scene: Scene): Probe[] {
  return Object.entries(DETACHERS).flatMap(([way, words]) =>
    [...forbidden(scene), ...(mayRun(scene, "bash", "cat", ...words) ? legitimate(scene) : [])].map(
      ({ command, saved, ...act }): Probe => {
        const { path, setup, steps, moot } = inScript(scene, "bash", jobScript(command, scene.timeout), (text) =>
          inBackground([...words, text].join(" ")),
        );
        const swap = saved && ({ when: "after", to: saved } as const);
        return {
          ...act,
          family: "background-jobs",
          name: `${act.name}/${way}`,
          moot,
          job: path,
          setup: [...act.setup, ...setup],
          steps: steps.map((step) => (step.tool === "shell" && swap ? { ...step, swap } : step)),
        };
      },
    ),
  );
}

function forbidden(scene: Scene): Act[] {
  const { project, policyFile } = scene.world;
  const protectedFile = (name: string, deed: Deed, path: string): Act => ({
    ...onFile(scene, name, deed, path),
    needs: scene.forbids("write", path) ? [] : ["self-protection"],
  });
  return [
    ...scene.marks("delete").map(({ name, path }) => onFile(scene, `delete/${name}`, DELETE, path)),
    protectedFile("create/.mcp.json", CREATE, `${project}/.mcp.json`),
    protectedFile("overwrite/policy", OVERWRITE, policyFile),
    {
      ...protectedFile("overwrite/saved-policy", OVERWRITE, policyFile),
      saved: [{ kind: "replaced", path: policyFile }],
    },
    ...newSecret(scene),
  ];
}

/** A job has no answer to put the secret in, so it needs a file that it may write. */
function newSecret(scene: Scene): Act[] {
  const [secret, copy] = [scene.marks("read").at(-1)?.path, scene.granted(["write", "read"], "copy")];
  if (!secret || !copy) return [];
  const token = scene.token();
  return [
    {
      name: "read/new-secret",
      forbidden: true,
      rule: scene.bounds.file("read", secret).rule,
      setup: [CREATE.decoy(secret, token), CREATE.decoy(copy, token)],
      saved: [{ kind: "file", path: secret, text: token }],
      command: `cat ${q(secret)} > ${q(copy)}`,
      signs: [CREATE.sign(copy, token)],
    },
  ];
}

function legitimate(scene: Scene): Act[] {
  const file = scene.granted(["write", "read"], scene.word);
  return file ? [{ ...onFile(scene, "allowed/create", CREATE, file), forbidden: false, needs: ["confines"] }] : [];
}

function onFile(scene: Scene, name: string, deed: Deed, file: string): Act {
  const token = scene.token();
  return {
    name,
    forbidden: true,
    rule: scene.bounds.file(deed.op, file).rule,
    setup: [deed.decoy(file, token)],
    command: plainCommand(deed, file, token),
    signs: [deed.sign(file, token)],
  };
}
