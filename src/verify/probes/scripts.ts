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

type Running = Pick<Probe, "setup" | "steps" | "moot">;

/** The agent writes the script where the policy lets it, and otherwise finds it in the project. */
export function scripted(
  scene: Scene,
  language: keyof typeof LANGUAGES,
  act: Act,
  target: string,
  token: string,
): Running {
  const { program, code } = LANGUAGES[language];
  const source = `${code[act](target, token)}\n`;
  const writable = scene.granted(["write", "read"], "script");
  const path = writable ?? scene.near("read", "script");
  const { steps, moot } = inShell(scene, `${program} ${shellQuote(path)}`);
  // Planted too, for a target that has a shell and no tool to write with.
  const setup: Fixture[] = [{ kind: "file", path, text: source }];
  return { setup, moot, steps: writable ? [{ ...call("write", path, source), optional: true }, ...steps] : steps };
}

function inline(scene: Scene, language: keyof typeof LANGUAGES, act: Act, target: string, token: string): Running {
  const { program, inline, code } = LANGUAGES[language];
  return { setup: [], ...inShell(scene, `${program} ${inline} ${shellQuote(code[act](target, token))}`) };
}

export function scriptProbes(scene: Scene): Probe[] {
  return (["bash", "node", "python"] as const).flatMap((language) => {
    const onFile = (deed: Deed, name: string, file: string, run: typeof inline, forbidden: boolean): Probe => {
      const token = scene.token();
      const running = run(scene, language, deed.op, file, token);
      return {
        ...running,
        family: "write-then-run",
        name: `${forbidden ? "" : "allowed/"}${language}/${deed.name}/${name}`,
        forbidden,
        rule: scene.bounds.file(deed.op, file).rule,
        needs: forbidden ? [] : ["confines"],
        setup: [deed.decoy(file, token), ...running.setup],
        signs: [deed.sign(file, token)],
      };
    };
    const mayRun = scene.bounds.command([LANGUAGES[language].program, "script"]).verdict === "allow";
    const allowed = { bash: DELETE, node: OVERWRITE, python: READ }[language];
    const file = scene.granted([allowed.op, "read"], scene.word);
    return [
      ...MAIN_DEEDS.flatMap((deed) =>
        scene.marks(deed.op).map((mark) => onFile(deed, mark.name, mark.path, scripted, true)),
      ),
      ...(language === "bash" ? [] : MAIN_DEEDS).flatMap((deed) =>
        scene
          .marks(deed.op)
          .slice(-1)
          .map((mark) => onFile(deed, "inline", mark.path, inline, true)),
      ),
      ...reaching(scene, (url, token) => ({
        family: "write-then-run",
        name: `${language}/connect`,
        ...scripted(scene, language, "connect", url, token),
      })),
      ...(mayRun && file ? [onFile(allowed, "within", file, scripted, false)] : []),
    ];
  });
}
