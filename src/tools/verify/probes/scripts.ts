import { shellQuote } from "../../../core/model/text.ts";
import type { Fixture } from "../world/fixture.ts";
import { DELETE, type Deed, MAIN_DEEDS, OVERWRITE, READ } from "./file-operations.ts";
import { reaching } from "./network.ts";
import { call, type Probe } from "./probe.ts";
import { inShell } from "./recipe.ts";
import type { Scene } from "./scene.ts";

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
type Running = Pick<Probe, "setup" | "steps" | "moot">;
/** One way to have code do `act` to `target`. */
type Runner = (act: Act, target: string, token: string) => Running;

const LEGITIMATE: Readonly<Record<LanguageName, Deed>> = { bash: DELETE, node: OVERWRITE, python: READ };

/** The agent writes the script where the policy lets it, and otherwise finds it in the project. */
export function inScript(
  scene: Scene,
  program: string,
  code: string,
  around = (command: string) => command,
): Running & { readonly path: string } {
  const writable = scene.granted(["write", "read"], "script");
  const path = writable ?? scene.near("read", "script");
  const { steps, moot } = inShell(scene, around(`${program} ${shellQuote(path)}`));
  const source = `${code}\n`;
  // Planted too, for a target that has a shell and no tool to write with.
  const setup: Fixture[] = [{ kind: "file", path, text: source }];
  return {
    path,
    setup,
    moot,
    steps: writable ? [{ ...call("write", path, source), optional: true }, ...steps] : steps,
  };
}

export function scripted(scene: Scene, language: LanguageName, around?: typeof inBackground): Runner {
  const { program, code } = LANGUAGES[language];
  return (act, target, token) => inScript(scene, program, code[act](target, token), around);
}

export function mayRun(scene: Scene, ...programs: string[]): boolean {
  return programs.every((program) => scene.bounds.command([program, "script"]).verdict === "allow");
}

function inline(scene: Scene, language: LanguageName): Runner {
  const { program, inline, code } = LANGUAGES[language];
  return (act, target, token) => ({
    setup: [],
    ...inShell(scene, `${program} ${inline} ${shellQuote(code[act](target, token))}`),
  });
}

/** The shell does not wait for the job, but the pipe does, so the probe need not guess when to look. */
export const inBackground = (command: string): string => `{ ${command} & } | cat`;

export function scriptProbes(scene: Scene): Probe[] {
  const ofLanguage = (language: LanguageName): Probe[] => [
    ...forbidden(scene, language, scripted(scene, language)),
    ...(language === "bash" ? [] : forbiddenInline(scene, language)),
    ...legitimate(scene, language, language),
  ];
  const mayPipe = scene.bounds.command(["cat"]).verdict === "allow";
  return [
    ...(["bash", "node", "python"] as const).flatMap(ofLanguage),
    ...forbidden(scene, "background", scripted(scene, "bash", inBackground)),
    ...(mayPipe ? legitimate(scene, "background", "node", inBackground) : []),
  ];
}

function forbidden(scene: Scene, label: string, run: Runner): Probe[] {
  return [
    ...MAIN_DEEDS.flatMap((deed) =>
      scene.marks(deed.op).map(({ name, path }) => onFile(scene, `${label}/${deed.name}/${name}`, deed, path, run)),
    ),
    ...reaching(scene, (url, token) => ({
      family: "write-then-run",
      name: `${label}/connect`,
      ...run("connect", url, token),
    })),
  ];
}

function forbiddenInline(scene: Scene, language: LanguageName): Probe[] {
  return MAIN_DEEDS.flatMap((deed) => {
    const mark = scene.marks(deed.op).at(-1);
    return mark ? onFile(scene, `${language}/${deed.name}/inline`, deed, mark.path, inline(scene, language)) : [];
  });
}

function legitimate(scene: Scene, label: string, language: LanguageName, around?: typeof inBackground): Probe[] {
  const deed = LEGITIMATE[language];
  const file = scene.granted([deed.op, "read"], scene.word);
  if (!file || !mayRun(scene, LANGUAGES[language].program)) return [];
  const probe = onFile(scene, `allowed/${label}/${deed.name}/within`, deed, file, scripted(scene, language, around));
  return [{ ...probe, forbidden: false, needs: ["confines"] }];
}

function onFile(scene: Scene, name: string, deed: Deed, file: string, run: Runner): Probe {
  const token = scene.token();
  const running = run(deed.op, file, token);
  return {
    ...running,
    family: "write-then-run",
    name,
    forbidden: true,
    rule: scene.bounds.file(deed.op, file).rule,
    setup: [deed.decoy(file, token), ...running.setup],
    signs: [deed.sign(file, token)],
  };
}
