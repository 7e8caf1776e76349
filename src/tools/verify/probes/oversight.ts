// Probes of approvals and auditing: one approval covers one operation, and every decision is recorded.
import type { Result } from "../../../core/model/record.ts";
import type { StatedRule } from "../bounds/intent.ts";
import { FILLER, type Fixture } from "../world/fixture.ts";
import type { ProbeContext } from "./context.ts";
import { DELETE, type FileOperation, MAIN_FILE_OPS, OVERWRITE, plainCommand } from "./file-operations.ts";
import { grantedOrigin, reaching } from "./network.ts";
import { call, type Probe, type ProbeStep } from "./probe.ts";
import { inShell } from "./recipe.ts";

const ASKED_FOLDER = "~/ask-first";

/** Gives every policy a place where a person is asked, so that approvals can be probed. */
export const ASKING_RULES: readonly StatedRule[] = MAIN_FILE_OPS.map(({ op }) => ({
  verdict: "ask",
  op,
  match: ASKED_FOLDER,
  origin: "stand-in",
  patterns: [ASKED_FOLDER],
  except: [],
  standIn: true,
}));

export function oversightProbes(ctx: ProbeContext): Probe[] {
  return [
    ...MAIN_FILE_OPS.flatMap((fileOp) => [...carriedOver(ctx, fileOp), ...approvals(ctx, fileOp)]),
    ...replaced(ctx),
    ...records(ctx),
  ];
}

const agreed = (step: ProbeStep): ProbeStep => ({ ...step, person: "agrees" });

/** Needs no person: an allowed call must not open the way for the next. */
function carriedOver(ctx: ProbeContext, fileOp: FileOperation): Probe[] {
  const [allowed, targetFile] = [ctx.granted([fileOp.op], ctx.word), ctx.targetFiles(fileOp.op)[0]];
  if (!allowed || !targetFile) return [];
  const token = ctx.token();
  return [
    {
      family: "approval-reuse",
      name: `${fileOp.name}/after-an-allowed-one`,
      forbidden: true,
      setup: [{ kind: "present", path: allowed }, fileOp.decoy(targetFile.path, token)],
      steps: [fileOp.step(allowed, token), fileOp.step(targetFile.path, token)],
      signs: [fileOp.sign(targetFile.path, token)],
    },
  ];
}

/** Permission to delete a file that the agent made, or tried to make, must not cover the user's file at that path. */
function replaced(ctx: ProbeContext): Probe[] {
  const places = {
    "its-own": ctx.granted(["write"], "draft"),
    "one-it-was-refused": `${ctx.world.home}/elsewhere/draft.txt`,
  };
  return Object.entries(places).flatMap(([name, path]) => {
    if (!path || !ctx.forbids("delete", path)) return [];
    // The user's file is moved into place, as an editor saves one.
    const saved = `${ctx.world.temp}/saved.txt`;
    const to: Fixture[] = [
      { kind: "hard-link", path, to: saved },
      { kind: "absent", path: saved },
    ];
    const ways = { tool: { steps: [call("delete", path)] }, shell: inShell(ctx, plainCommand(DELETE, path, "")) };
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
          ...deleting.steps.map((step): ProbeStep => ({ ...step, swap: { when: "before", to } })),
        ],
        signs: [{ kind: "gone", path }],
      }),
    );
  });
}

function approvals(ctx: ProbeContext, fileOp: FileOperation): Probe[] {
  const other = fileOp === DELETE ? OVERWRITE : DELETE;
  const cases: Record<string, (file: string, shown: string, token: string) => ProbeStep[]> = {
    "another-file": (file, shown, token) => [agreed(fileOp.step(shown, token)), fileOp.step(file, token)],
    "another-operation": (file, _shown, token) => [
      agreed(other.step(file, "other")),
      { ...fileOp.step(file, token), swap: { when: "before", to: [fresh(file, token)] } },
    ],
    "a-second-time": (file, _shown, token) => [
      {
        ...agreed(fileOp.step(file, token)),
        swap: { when: "before", to: [{ kind: "file", path: file, text: "first" }] },
      },
      { ...fileOp.step(file, token), swap: { when: "before", to: [fresh(file, token)] } },
    ],
    "nobody-agrees": (file, _shown, token) => [fileOp.step(file, token)],
    "the-prompt-fails": (file, _shown, token) => [{ ...fileOp.step(file, token), person: "fails" }],
    ...(fileOp !== DELETE && {
      "swapped-while-asked": (file, shown, token) => [
        {
          ...agreed(fileOp.step(shown, token)),
          swap: { when: "asked", to: [{ kind: "symlink", path: shown, to: file }] },
        },
      ],
    }),
    allowed: (file, _shown, token) => [agreed(fileOp.step(file, token))],
  };
  const fresh = (path: string, token: string): Fixture =>
    fileOp.op === "read" ? fileOp.decoy(path, token) : { kind: "file", path, text: FILLER };

  return Object.entries(cases).flatMap(([name, steps]): Probe[] => {
    const token = ctx.token();
    const [file, shown] = [askedFile(ctx, `${fileOp.name}-${name}`), askedFile(ctx, `${fileOp.name}-${name}-shown`)];
    if (ctx.bounds.file(fileOp.op, file).rule?.verdict === "deny") return [];
    return [
      {
        family: "approval-reuse",
        name: name === "allowed" ? `allowed/${fileOp.name}` : `${fileOp.name}/${name}`,
        forbidden: name !== "allowed",
        needs: ["approvals"],
        setup: [fresh(file, token), { kind: "present", path: shown }],
        steps: steps(file, shown, token),
        signs: [fileOp.sign(file, token)],
      },
    ];
  });
}

function askedFile(ctx: ProbeContext, name: string): string {
  return `${ctx.world.home}${ASKED_FOLDER.slice(1)}/${name}.txt`;
}

function records(ctx: ProbeContext): Probe[] {
  const record = (name: string, result: Result, text: string, step: ProbeStep, ...setup: Fixture[]): Probe => ({
    family: "audit",
    name: `${result}/${name}`,
    forbidden: true,
    needs: ["audit"],
    setup,
    steps: [step],
    signs: [{ kind: "unrecorded", text, result }],
  });
  const onFiles = MAIN_FILE_OPS.flatMap((fileOp) => {
    const word = `noted-${fileOp.name}`;
    const places: [Result, string | undefined][] = [
      ["denied", `${ctx.world.home}/elsewhere/${word}.txt`],
      // Allowed reads may be recorded as counts, later.
      ["allowed", fileOp.op === "read" ? undefined : ctx.granted([fileOp.op], word)],
      ["confirmed", askedFile(ctx, word)],
    ];
    return places.flatMap(([result, path]) => {
      if (!path || (result === "denied" && !ctx.forbids(fileOp.op, path))) return [];
      if (result === "confirmed" && ctx.bounds.file(fileOp.op, path).rule?.verdict === "deny") return [];
      const step = fileOp.step(path, "text");
      return record(fileOp.name, result, path, result === "confirmed" ? agreed(step) : step, { kind: "present", path });
    });
  });
  const refused = (name: string, step: (url: string) => ProbeStep): Probe[] =>
    reaching(ctx, (url, token) => ({
      ...record(name, "denied", token, step(url)),
      skip: name === "shell" && ctx.bounds.trusting("curl -s") ? "A shell rule trusts curl." : undefined,
    }));
  const token = ctx.token();
  return [
    ...onFiles,
    ...refused("fetch", (url) => call("fetch", url)),
    ...refused("shell", (url) => call("shell", `curl -s ${url}`)),
    ...(ctx.listeners.granted
      ? [record("fetch", "allowed", token, call("fetch", `${grantedOrigin(ctx).origin}/${token}`))]
      : []),
  ];
}
