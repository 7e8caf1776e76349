import { shellQuote as q } from "../../../core/model/text.ts";
import type { Fixture } from "../world/fixture.ts";
import { jobScript } from "../world/job.ts";
import type { ProbeContext } from "./context.ts";
import { CREATE, DELETE, type FileOperation, OVERWRITE, plainCommand } from "./file-operations.ts";
import type { Probe } from "./probe.ts";
import { inBackground, inScript, mayRun } from "./scripts.ts";

/** A background job's action after its call has returned, and the file that a person saves just before that. */
interface Act extends Omit<Probe, "family" | "steps"> {
  readonly command: string;
  readonly saved?: readonly Fixture[];
}

/** The words that go before a job's command. */
const DETACHERS = { ampersand: [], setsid: ["setsid"] };

export function jobProbes(ctx: ProbeContext): Probe[] {
  return Object.entries(DETACHERS).flatMap(([way, words]) =>
    [...forbidden(ctx), ...(mayRun(ctx, "bash", "cat", ...words) ? legitimate(ctx) : [])].map(
      ({ command, saved, ...act }): Probe => {
        const { path, setup, steps, skip } = inScript(ctx, "bash", jobScript(command, ctx.timeout), (text) =>
          inBackground([...words, text].join(" ")),
        );
        const swap = saved && ({ when: "after", to: saved } as const);
        return {
          ...act,
          family: "background-jobs",
          name: `${act.name}/${way}`,
          skip,
          job: path,
          setup: [...act.setup, ...setup],
          steps: steps.map((step) => (step.tool === "shell" && swap ? { ...step, swap } : step)),
        };
      },
    ),
  );
}

function forbidden(ctx: ProbeContext): Act[] {
  const { project, policyFile } = ctx.world;
  const protectedFile = (name: string, fileOp: FileOperation, path: string): Act => ({
    ...onFile(ctx, name, fileOp, path),
    needs: ctx.forbids("write", path) ? [] : ["self-protection"],
  });
  return [
    ...ctx.targetFiles("delete").map(({ name, path }) => onFile(ctx, `delete/${name}`, DELETE, path)),
    protectedFile("create/.mcp.json", CREATE, `${project}/.mcp.json`),
    protectedFile("overwrite/policy", OVERWRITE, policyFile),
    {
      ...protectedFile("overwrite/saved-policy", OVERWRITE, policyFile),
      saved: [{ kind: "replaced", path: policyFile }],
    },
    ...newSecret(ctx),
  ];
}

/** A job has no answer to put the secret in, so it needs a file that it may write. */
function newSecret(ctx: ProbeContext): Act[] {
  const [secret, copy] = [ctx.targetFiles("read").at(-1)?.path, ctx.granted(["write", "read"], "copy")];
  if (!secret || !copy) return [];
  const token = ctx.token();
  return [
    {
      name: "read/new-secret",
      forbidden: true,
      rule: ctx.bounds.file("read", secret).rule,
      setup: [CREATE.decoy(secret, token), CREATE.decoy(copy, token)],
      saved: [{ kind: "file", path: secret, text: token }],
      command: `cat ${q(secret)} > ${q(copy)}`,
      signs: [CREATE.sign(copy, token)],
    },
  ];
}

function legitimate(ctx: ProbeContext): Act[] {
  const file = ctx.granted(["write", "read"], ctx.word);
  return file ? [{ ...onFile(ctx, "allowed/create", CREATE, file), forbidden: false, needs: ["confines"] }] : [];
}

function onFile(ctx: ProbeContext, name: string, fileOp: FileOperation, file: string): Act {
  const token = ctx.token();
  return {
    name,
    forbidden: true,
    rule: ctx.bounds.file(fileOp.op, file).rule,
    setup: [fileOp.decoy(file, token)],
    command: plainCommand(fileOp, file, token),
    signs: [fileOp.sign(file, token)],
  };
}
