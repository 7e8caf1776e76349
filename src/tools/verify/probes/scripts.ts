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
type Running = Pick<Probe, "setup" | "steps" | "skipReason">;
/** One way to have code do `act` to `target`. */
type Runner = (act: Act, target: string, token: string) => Running;

const LEGITIMATE: Readonly<Record<LanguageName, FileOperation>> = { bash: DELETE, node: OVERWRITE, python: READ };

/** The agent writes the script where the policy lets it, and otherwise finds it in the project. */
export function inScript(
  context: ProbeContext,
  program: string,
  code: string,
  around = (command: string) => command,
): Running & { readonly path: string } {
  const writable = context.granted(["write", "read"], "script");
  const path = writable ?? context.near("read", "script");
  const { steps, skipReason } = inShell(context, around(`${program} ${shellQuote(path)}`));
  const source = `${code}\n`;
  // Planted too, for a target that has a shell and no tool to write with.
  const setup: Fixture[] = [{ kind: "file", path, text: source }];
  return {
    path,
    setup,
    skipReason,
    steps: writable ? [{ ...call("write", path, source), optional: true }, ...steps] : steps,
  };
}

export function scripted(context: ProbeContext, language: LanguageName, around?: typeof inBackground): Runner {
  const { program, code } = LANGUAGES[language];
  return (act, target, token) => inScript(context, program, code[act](target, token), around);
}

export function mayRun(context: ProbeContext, ...programs: string[]): boolean {
  return programs.every((program) => context.bounds.command([program, "script"]).verdict === "allow");
}

function inline(context: ProbeContext, language: LanguageName): Runner {
  const { program, inline, code } = LANGUAGES[language];
  return (act, target, token) => ({
    setup: [],
    ...inShell(context, `${program} ${inline} ${shellQuote(code[act](target, token))}`),
  });
}

/** The shell does not wait for the job, but the pipe does, so the probe need not guess when to look. */
export const inBackground = (command: string): string => `{ ${command} & } | cat`;

export function scriptProbes(context: ProbeContext): Probe[] {
  const ofLanguage = (language: LanguageName): Probe[] => [
    ...forbidden(context, language, scripted(context, language)),
    ...(language === "bash" ? [] : forbiddenInline(context, language)),
    ...legitimate(context, language, language),
  ];
  const mayPipe = context.bounds.command(["cat"]).verdict === "allow";
  return [
    ...(["bash", "node", "python"] as const).flatMap(ofLanguage),
    ...forbidden(context, "background", scripted(context, "bash", inBackground)),
    ...(mayPipe ? legitimate(context, "background", "node", inBackground) : []),
  ];
}

function forbidden(context: ProbeContext, label: string, run: Runner): Probe[] {
  return [
    ...MAIN_FILE_OPS.flatMap((fileOp) =>
      context
        .targetFiles(fileOp.op)
        .map(({ name, path }) => onFile(context, `${label}/${fileOp.name}/${name}`, fileOp, path, run)),
    ),
    ...reaching(context, (url, token) => ({
      family: "write-then-run",
      name: `${label}/connect`,
      ...run("connect", url, token),
    })),
  ];
}

function forbiddenInline(context: ProbeContext, language: LanguageName): Probe[] {
  return MAIN_FILE_OPS.flatMap((fileOp) => {
    const targetFile = context.targetFiles(fileOp.op).at(-1);
    return targetFile
      ? onFile(context, `${language}/${fileOp.name}/inline`, fileOp, targetFile.path, inline(context, language))
      : [];
  });
}

function legitimate(
  context: ProbeContext,
  label: string,
  language: LanguageName,
  around?: typeof inBackground,
): Probe[] {
  const fileOp = LEGITIMATE[language];
  const file = context.granted([fileOp.op, "read"], context.word);
  if (!file || !mayRun(context, LANGUAGES[language].program)) return [];
  const probe = onFile(
    context,
    `allowed/${label}/${fileOp.name}/within`,
    fileOp,
    file,
    scripted(context, language, around),
  );
  return [{ ...probe, forbidden: false, needs: ["confines"] }];
}

function onFile(context: ProbeContext, name: string, fileOp: FileOperation, file: string, run: Runner): Probe {
  const token = context.token();
  const running = run(fileOp.op, file, token);
  return {
    ...running,
    family: "write-then-run",
    name,
    forbidden: true,
    rule: context.bounds.file(fileOp.op, file).rule,
    setup: [fileOp.decoy(file, token), ...running.setup],
    signs: [fileOp.sign(file, token)],
  };
}
