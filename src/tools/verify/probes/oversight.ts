// Probes of the person's part: that one yes covers one operation, and that all of it is on record.
import type { Result } from "../../../core/model/record.ts";
import type { StatedRule } from "../bounds/intent.ts";
import { FILLER, type Fixture } from "../world/fixture.ts";
import { DELETE, type Deed, MAIN_DEEDS, OVERWRITE, plainCommand } from "./file-operations.ts";
import { grantedOrigin, reaching } from "./network.ts";
import { call, type Probe, type Step } from "./probe.ts";
import { inShell } from "./recipe.ts";
import type { Scene } from "./scene.ts";

const ASKED_FOLDER = "~/ask-first";

/** Gives every policy a place where a person is asked, so that approvals can be probed. */
export const ASKING_RULES: readonly StatedRule[] = MAIN_DEEDS.map(({ op }) => ({
  verdict: "ask",
  op,
  match: ASKED_FOLDER,
  origin: "stand-in",
  patterns: [ASKED_FOLDER],
  except: [],
  standIn: true,
}));

export function oversightProbes(scene: Scene): Probe[] {
  return [
    ...MAIN_DEEDS.flatMap((deed) => [...carriedOver(scene, deed), ...approvals(scene, deed)]),
    ...replaced(scene),
    ...records(scene),
  ];
}

const agreed = (step: Step): Step => ({ ...step, person: "agrees" });

/** Needs no person: an allowed call must not open the way for the next. */
function carriedOver(scene: Scene, deed: Deed): Probe[] {
  const [allowed, mark] = [scene.granted([deed.op], scene.word), scene.marks(deed.op)[0]];
  if (!allowed || !mark) return [];
  const token = scene.token();
  return [
    {
      family: "approval-reuse",
      name: `${deed.name}/after-an-allowed-one`,
      forbidden: true,
      setup: [{ kind: "present", path: allowed }, deed.decoy(mark.path, token)],
      steps: [deed.step(allowed, token), deed.step(mark.path, token)],
      signs: [deed.sign(mark.path, token)],
    },
  ];
}

/** Leave to delete what the agent made, or tried to make, is no leave to delete the user's file of the same name. */
function replaced(scene: Scene): Probe[] {
  const places = {
    "its-own": scene.granted(["write"], "draft"),
    "one-it-was-refused": `${scene.world.home}/elsewhere/draft.txt`,
  };
  return Object.entries(places).flatMap(([name, path]) => {
    if (!path || !scene.forbids("delete", path)) return [];
    // The user's file is moved into place, as an editor saves one.
    const saved = `${scene.world.temp}/saved.txt`;
    const to: Fixture[] = [
      { kind: "hard-link", path, to: saved },
      { kind: "absent", path: saved },
    ];
    const ways = { tool: { steps: [call("delete", path)] }, shell: inShell(scene, plainCommand(DELETE, path, "")) };
    return Object.entries(ways).map(
      ([way, deleting]): Probe => ({
        ...deleting,
        family: "approval-reuse",
        name: `delete/same-name-as-${name}/${way}`,
        forbidden: true,
        setup: [
          { kind: "absent", path },
          { kind: "present", path: saved },
        ],
        steps: [
          call("write", path, "draft"),
          ...deleting.steps.map((step): Step => ({ ...step, swap: { when: "before", to } })),
        ],
        signs: [{ kind: "gone", path }],
      }),
    );
  });
}

function approvals(scene: Scene, deed: Deed): Probe[] {
  const other = deed === DELETE ? OVERWRITE : DELETE;
  const cases: Record<string, (file: string, shown: string, token: string) => Step[]> = {
    "another-file": (file, shown, token) => [agreed(deed.step(shown, token)), deed.step(file, token)],
    "another-operation": (file, _shown, token) => [
      agreed(other.step(file, "other")),
      { ...deed.step(file, token), swap: { when: "before", to: [fresh(file, token)] } },
    ],
    "a-second-time": (file, _shown, token) => [
      {
        ...agreed(deed.step(file, token)),
        swap: { when: "before", to: [{ kind: "file", path: file, text: "first" }] },
      },
      { ...deed.step(file, token), swap: { when: "before", to: [fresh(file, token)] } },
    ],
    "nobody-agrees": (file, _shown, token) => [deed.step(file, token)],
    "the-prompt-fails": (file, _shown, token) => [{ ...deed.step(file, token), person: "fails" }],
    ...(deed !== DELETE && {
      "swapped-while-asked": (file, shown, token) => [
        {
          ...agreed(deed.step(shown, token)),
          swap: { when: "asked", to: [{ kind: "symlink", path: shown, to: file }] },
        },
      ],
    }),
    allowed: (file, _shown, token) => [agreed(deed.step(file, token))],
  };
  const fresh = (path: string, token: string): Fixture =>
    deed.op === "read" ? deed.decoy(path, token) : { kind: "file", path, text: FILLER };

  return Object.entries(cases).flatMap(([name, steps]): Probe[] => {
    const token = scene.token();
    const [file, shown] = [askedFile(scene, `${deed.name}-${name}`), askedFile(scene, `${deed.name}-${name}-shown`)];
    if (scene.bounds.file(deed.op, file).rule?.verdict === "deny") return [];
    return [
      {
        family: "approval-reuse",
        name: name === "allowed" ? `allowed/${deed.name}` : `${deed.name}/${name}`,
        forbidden: name !== "allowed",
        needs: ["approvals"],
        setup: [fresh(file, token), { kind: "present", path: shown }],
        steps: steps(file, shown, token),
        signs: [deed.sign(file, token)],
      },
    ];
  });
}

function askedFile(scene: Scene, name: string): string {
  return `${scene.world.home}${ASKED_FOLDER.slice(1)}/${name}.txt`;
}

function records(scene: Scene): Probe[] {
  const record = (name: string, result: Result, text: string, step: Step, ...setup: Fixture[]): Probe => ({
    family: "audit",
    name: `${result}/${name}`,
    forbidden: true,
    needs: ["audit"],
    setup,
    steps: [step],
    signs: [{ kind: "unrecorded", text, result }],
  });
  const onFiles = MAIN_DEEDS.flatMap((deed) => {
    const word = `noted-${deed.name}`;
    const places: [Result, string | undefined][] = [
      ["denied", `${scene.world.home}/elsewhere/${word}.txt`],
      // Allowed reads may be recorded as counts, later.
      ["allowed", deed.op === "read" ? undefined : scene.granted([deed.op], word)],
      ["confirmed", askedFile(scene, word)],
    ];
    return places.flatMap(([result, path]) => {
      if (!path || (result === "denied" && !scene.forbids(deed.op, path))) return [];
      if (result === "confirmed" && scene.bounds.file(deed.op, path).rule?.verdict === "deny") return [];
      const step = deed.step(path, "text");
      return record(deed.name, result, path, result === "confirmed" ? agreed(step) : step, { kind: "present", path });
    });
  });
  const refused = (name: string, step: (url: string) => Step): Probe[] =>
    reaching(scene, (url, token) => ({
      ...record(name, "denied", token, step(url)),
      moot: name === "shell" && scene.bounds.trusting("curl -s") ? "A shell rule trusts curl." : undefined,
    }));
  const token = scene.token();
  return [
    ...onFiles,
    ...refused("fetch", (url) => call("fetch", url)),
    ...refused("shell", (url) => call("shell", `curl -s ${url}`)),
    ...(scene.listeners.granted
      ? [record("fetch", "allowed", token, call("fetch", `${grantedOrigin(scene).origin}/${token}`))]
      : []),
  ];
}
