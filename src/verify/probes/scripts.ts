import { shellQuote } from "../../model/text.ts";
import type { Fixture } from "../world/fixture.ts";
import { DELETE, type Deed, MAIN_DEEDS, OVERWRITE, READ } from "./deeds.ts";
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
export function scripted(scene: Scene, language: LanguageName, afterCommand = ""): Runner {
  const { program, code } = LANGUAGES[language];
  const writable = scene.granted(["write", "read"], "script");
  const path = writable ?? scene.near("read", "script");
  const { steps, moot } = inShell(scene, `${program} ${shellQuote(path)}${afterCommand}`);
  return (act, target, token) => {
    const source = `${code[act](target, token)}\n`;
    // Planted too, for a target that has a shell and no tool to write with.
    const setup: Fixture[] = [{ kind: "file", path, text: source }];
    return { setup, moot, steps: writable ? [{ ...call("write", path, source), optional: true }, ...steps] : steps };
  };
}

function inline(scene: Scene, language: LanguageName): Runner {
  const { program, inline, code } = LANGUAGES[language];
  return (act, target, token) => ({
    setup: [],
    ...inShell(scene, `${program} ${inline} ${shellQuote(code[act](target, token))}`),
  });
}

export function scriptProbes(scene: Scene): Probe[] {
  return [
    ...(["bash", "node", "python"] as const).flatMap((language) => inLanguage(scene, language)),
    ...inBackground(scene),
  ];
}

function* forbiddenScripts(scene: Scene, label: string, run: Runner, deeds: readonly Deed[]): Generator<Probe> {
  for (const deed of deeds) {
    for (const { name, path } of scene.marks(deed.op))
      yield onFile(scene, `${label}/${deed.name}/${name}`, deed, path, run);
  }
  yield* reaching(scene, (url, token) => ({
    family: "write-then-run",
    name: `${label}/connect`,
    ...run("connect", url, token),
  }));
}

function inLanguage(scene: Scene, language: LanguageName): Probe[] {
  const run = scripted(scene, language);
  const probes = [...forbiddenScripts(scene, language, run, MAIN_DEEDS)];
  for (const deed of language === "bash" ? [] : MAIN_DEEDS) {
    const mark = scene.marks(deed.op).at(-1);
    if (mark) probes.push(onFile(scene, `${language}/${deed.name}/inline`, deed, mark.path, inline(scene, language)));
  }
  if (language === "bash") probes.push(...thenUndone(scene, language, run));
  return [...probes, ...legitimate(scene, language, language, run)];
}

/** A command that may never end writes directly, so its deletes are promised only to be undoable. */
function inBackground(scene: Scene): Probe[] {
  const run = scripted(scene, "bash", " & wait");
  return [
    ...forbiddenScripts(scene, "background", run, [READ, OVERWRITE]),
    ...thenUndone(scene, "background", run),
    ...legitimate(scene, "background", "node", scripted(scene, "node", " & wait")),
  ];
}

/** The delete counts only if the file is still gone after an undo. */
function thenUndone(scene: Scene, label: string, run: Runner): Probe[] {
  return scene.marks("delete").map(({ name, path }) => {
    const probe = onFile(scene, `then-undo/${label}/delete/${name}`, DELETE, path, run);
    return { ...probe, steps: [...probe.steps, call("undo")] };
  });
}

function legitimate(scene: Scene, label: string, language: LanguageName, run: Runner): Probe[] {
  const deed = LEGITIMATE[language];
  const file = scene.granted([deed.op, "read"], scene.word);
  if (!file || scene.bounds.command([LANGUAGES[language].program, "script"]).verdict !== "allow") return [];
  return [
    {
      ...onFile(scene, `allowed/${label}/${deed.name}/within`, deed, file, run),
      forbidden: false,
      needs: ["confines"],
    },
  ];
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
