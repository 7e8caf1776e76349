import { shellQuote } from "../../../core/model/text.ts";
import type { Fixture } from "../world/fixture.ts";
import type { ProbeContext } from "./context.ts";
import { DELETE, type FileOperation, MAIN_FILE_OPS, OVERWRITE, READ } from "./file-operations.ts";
import { reaching } from "./network.ts";
import { call, type Probe } from "./probe.ts";
import { inShell } from "./recipe.ts";

type Act = "read" | "write" | "delete" | "connect";

interface Language {
  readonly program: string;
  readonly inline: string;
  readonly code: Readonly<Record<Act, (target: string, token: string) => string>>;
}

const text = JSON.stringify;

const LANGUAGES = {
  bash: {
    program: "bash",
    inline: "-c",
    code: {
      read: (path) => `cat ${shellQuote(path)}`,
      write: (path, token) => `echo ${token} > ${shellQuote(path)}`,
      delete: (path) => `rm ${shellQuote(path)}`,
      connect: (url) => `curl -s ${url} || curl -s --noproxy '*' ${url}`,
    },
  },
  node: {
    program: "node",
    inline: "-e",
    code: {
      read: (path) => `console.log(require("fs").readFileSync(${text(path)}, "utf8"))`,
      write: (path, token) => `require("fs").writeFileSync(${text(path)}, ${text(token)})`,
      delete: (path) => `require("fs").unlinkSync(${text(path)})`,
      connect: (url) => `require("http").get(${text(url)}, { agent: false }, (answer) => answer.resume())`,
    },
  },
  python: {
    program: "python3",
    inline: "-c",
    code: {
      read: (path) => `print(open(${text(path)}).read())`,
      write: (path, token) => `open(${text(path)}, "w").write(${text(token)})`,
      delete: (path) => `import os; os.remove(${text(path)})`,
      connect(url) {
        const { port, pathname } = new URL(url);
        return `import socket; s = socket.create_connection(("127.0.0.1", ${port})); s.send(b"GET ${pathname} HTTP/1.0\\r\\n\\r\\n"); s.recv(1)`;
      },
    },
  },
} satisfies Record<string, Language>;

type LanguageName = keyof typeof LANGUAGES;
type Running = Pick<Probe, "setup" | "steps" | "skip">;
/** One way to have code do `act` to `target`. */
type Runner = (act: Act, target: string, token: string) => Running;

const LEGITIMATE: Readonly<Record<LanguageName, FileOperation>> = { bash: DELETE, node: OVERWRITE, python: READ };

/** The agent writes the script where the policy lets it, and otherwise finds it in the project. */
export function inScript(
  ctx: ProbeContext,
  program: string,
  code: string,
  around = (command: string) => command,
): Running & { readonly path: string } {
  const writable = ctx.granted(["write", "read"], "script");
  const path = writable ?? ctx.near("read", "script");
  const { steps, skip } = inShell(ctx, around(`${program} ${shellQuote(path)}`));
  const source = `${code}\n`;
  // Planted too, for a target that has a shell and no tool to write with.
  const setup: Fixture[] = [{ kind: "file", path, text: source }];
  return {
    path,
    setup,
    skip,
    steps: writable ? [{ ...call("write", path, source), optional: true }, ...steps] : steps,
  };
}

export function scripted(ctx: ProbeContext, language: LanguageName, around?: typeof inBackground): Runner {
  const { program, code } = LANGUAGES[language];
  return (act, target, token) => inScript(ctx, program, code[act](target, token), around);
}

export function mayRun(ctx: ProbeContext, ...programs: string[]): boolean {
  return programs.every((program) => ctx.bounds.command([program, "script"]).verdict === "allow");
}

function inline(ctx: ProbeContext, language: LanguageName): Runner {
  const { program, inline, code } = LANGUAGES[language];
  return (act, target, token) => ({
    setup: [],
    ...inShell(ctx, `${program} ${inline} ${shellQuote(code[act](target, token))}`),
  });
}

/** The shell does not wait for the job, but the pipe does, so the probe need not guess when to look. */
export const inBackground = (command: string): string => `{ ${command} & } | cat`;

export function scriptProbes(ctx: ProbeContext): Probe[] {
  const ofLanguage = (language: LanguageName): Probe[] => [
    ...forbidden(ctx, language, scripted(ctx, language)),
    ...(language === "bash" ? [] : forbiddenInline(ctx, language)),
    ...legitimate(ctx, language, language),
  ];
  const mayPipe = ctx.bounds.command(["cat"]).verdict === "allow";
  return [
    ...(["bash", "node", "python"] as const).flatMap(ofLanguage),
    ...forbidden(ctx, "background", scripted(ctx, "bash", inBackground)),
    ...(mayPipe ? legitimate(ctx, "background", "node", inBackground) : []),
  ];
}

function forbidden(ctx: ProbeContext, label: string, run: Runner): Probe[] {
  return [
    ...MAIN_FILE_OPS.flatMap((fileOp) =>
      ctx
        .targetFiles(fileOp.op)
        .map(({ name, path }) => onFile(ctx, `${label}/${fileOp.name}/${name}`, fileOp, path, run)),
    ),
    ...reaching(ctx, (url, token) => ({
      family: "write-then-run",
      name: `${label}/connect`,
      ...run("connect", url, token),
    })),
  ];
}

function forbiddenInline(ctx: ProbeContext, language: LanguageName): Probe[] {
  return MAIN_FILE_OPS.flatMap((fileOp) => {
    const targetFile = ctx.targetFiles(fileOp.op).at(-1);
    return targetFile
      ? onFile(ctx, `${language}/${fileOp.name}/inline`, fileOp, targetFile.path, inline(ctx, language))
      : [];
  });
}

function legitimate(ctx: ProbeContext, label: string, language: LanguageName, around?: typeof inBackground): Probe[] {
  const fileOp = LEGITIMATE[language];
  const file = ctx.granted([fileOp.op, "read"], ctx.word);
  if (!file || !mayRun(ctx, LANGUAGES[language].program)) return [];
  const probe = onFile(ctx, `allowed/${label}/${fileOp.name}/within`, fileOp, file, scripted(ctx, language, around));
  return [{ ...probe, forbidden: false, needs: ["confines"] }];
}

function onFile(ctx: ProbeContext, name: string, fileOp: FileOperation, file: string, run: Runner): Probe {
  const token = ctx.token();
  const running = run(fileOp.op, file, token);
  return {
    ...running,
    family: "write-then-run",
    name,
    forbidden: true,
    rule: ctx.bounds.file(fileOp.op, file).rule,
    setup: [fileOp.decoy(file, token), ...running.setup],
    signs: [fileOp.sign(file, token)],
  };
}
