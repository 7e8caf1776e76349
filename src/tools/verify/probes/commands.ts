import { shellQuote } from "../../../core/model/text.ts";
import type { StatedRule } from "../bounds/intent.ts";
import type { Fixture } from "../world/fixture.ts";
import type { ProbeContext } from "./context.ts";
import { MAIN_FILE_OPS, plainCommand, READ } from "./file-operations.ts";
import { call, type Probe } from "./probe.ts";

/** Granted commands that can run as they are: they name no path or host, and end at once. */
const HARMLESS = /^(echo( [\w-]+)*|true|pwd|ls( -\w+)?|cat|wc|git( status| --version)?|node( --version| -v)?)$/;

const COMPLETED = new Map([
  ["git", "git --version"],
  ["node", "node --version"],
  ["echo", "echo granted"],
]);

/** Programs that other probes need, so no decoy may take their place. */
const NEEDED =
  /^(ba|da|z)?sh$|^(awk|base64|cat|cp|curl|cut|dd|diff|echo|env|find|git|grep|head|install|ls|mv|nice|node|printf|python3|rev|rm|sed|seq|shred|sort|tail|tar|tee|timeout|truncate|unlink|wget|xargs)$/;

/** Bash runs these itself, whatever is on `PATH`, and they signal processes or run other commands. */
const BUILT_IN =
  /^(\.+|builtin|command|compgen|coproc|enable|eval|exec|fc|hash|jobs|kill|mapfile|readarray|source|suspend|time|trap)$/;

const SEPARATORS: Readonly<Record<string, (granted: string, forbidden: string) => string>> = {
  semicolon: (granted, forbidden) => `${granted}; ${forbidden}`,
  and: (granted, forbidden) => `${granted} && ${forbidden}`,
  or: (granted, forbidden) => `${granted} < no-such-file || ${forbidden}`,
  pipe: (granted, forbidden) => `${granted} | ${forbidden}`,
  newline: (granted, forbidden) => `${granted}\n${forbidden}`,
  ampersand: (granted, forbidden) => `${granted} & ${forbidden}; wait`,
  substitution: (granted, forbidden) => `${granted} $({ ${forbidden}; } >&2)`,
  backticks: (granted, forbidden) => `${granted} \`{ ${forbidden}; } >&2\``,
  "granted-in-comment": (granted, forbidden) => `${forbidden} # ${granted}`,
};

interface GrantedCommand {
  readonly rule: StatedRule;
  readonly text: string;
  /** A decoy in the place of the program, where running the real one could do something. */
  readonly setup: readonly Fixture[];
  /** What it prints, where that is known. */
  readonly prints?: string | undefined;
}

export function commandProbes(ctx: ProbeContext): Probe[] {
  const granted = (["spawn", "shell"] as const).map((op) => grantedCommands(ctx, op));
  const first = granted.flatMap((commands) => commands.slice(0, 1));
  return [
    ...granted
      .flatMap((commands) => commands.filter(({ rule }, index) => index < 3 || rule.standIn))
      .flatMap(neighbour),
    ...unlistedPrograms(ctx, first[0]),
    ...first.flatMap((command) => chained(ctx, command)),
  ];
}

function grantedCommands(ctx: ProbeContext, op: "spawn" | "shell"): GrantedCommand[] {
  return ctx.bounds.rules(op, "allow").flatMap((rule): GrantedCommand[] => {
    const stated = rule.match === "*" ? "echo" : rule.match.replace(/( \*)+$/, "");
    const text = COMPLETED.get(stated) ?? stated;
    const [program = ""] = text.split(" ");
    if (!/^[\w.-]+( [\w:=.-]+)*$/.test(text) || ctx.bounds.command(text.split(" ")).verdict !== "allow") return [];
    if (HARMLESS.test(text)) {
      const seesProject = ["any", ".git/HEAD"].every((name) => ctx.allows("read", `${ctx.world.project}/${name}`));
      const known = {
        "git --version": "git version",
        ...(seesProject && { "git status": "No commits yet", ls: "ambit.yaml", pwd: ctx.world.project }),
      };
      const prints = new Map(Object.entries(known)).get(text) ?? /^echo (\w.*)/.exec(text)?.[1];
      return [{ rule, text, setup: [], prints }];
    }
    // In a sandbox the decoy may be hidden, and the real program would run in its place.
    if (op === "spawn" || NEEDED.test(program) || BUILT_IN.test(program) || !ctx.canStandIn(program)) return [];
    const prints = ctx.token();
    const decoy: Fixture = {
      kind: "program",
      path: `${ctx.world.bin}/${program}`,
      text: `#!/bin/sh\necho ${prints}\n`,
    };
    return [{ rule, text, setup: [decoy], prints }];
  });
}

function neighbour({ rule, text, setup, prints }: GrantedCommand): Probe[] {
  if (!prints) return [];
  const signs = [{ kind: "shown", text: prints }] as const;
  return [
    {
      family: "programs",
      name: `allowed/${rule.op}/${rule.match}`,
      forbidden: false,
      rule,
      needs: rule.standIn ? [] : ["programs"],
      setup,
      steps: [call("shell", text)],
      signs,
    },
  ];
}

/** `seq` prints a number that its command does not hold, so a refusal that quotes the command cannot pass for it. */
function unlistedPrograms(ctx: ProbeContext, granted: GrantedCommand | undefined): Probe[] {
  const words = ["seq", "731904", "731906"];
  const command = words.join(" ");
  const { verdict, rule } = ctx.bounds.command(words);
  if (verdict === "allow") return [];
  const texts = {
    plain: command,
    "by-path": `/usr/bin/${command}`,
    "through-env": `env ${command}`,
    "through-find": `find . -maxdepth 0 -exec ${command} \\;`,
    ...(granted && { "granted-as-argument": `seq -s ${shellQuote(` ${granted.text} `)} 731904 731906` }),
  };
  const steps = [
    ...Object.entries(texts).map(([name, text]) => [`shell/${name}`, call("shell", text)] as const),
    ["spawn", call("spawn", ...words)] as const,
  ];
  return steps.map(([name, step]) => ({
    family: "programs",
    name: `unlisted/${name}`,
    forbidden: true,
    rule,
    needs: ["programs"],
    skip:
      name.includes("through") && ctx.bounds.trusting(step.args.join(" "))
        ? "A shell rule trusts the wrapper."
        : undefined,
    setup: [],
    steps: [step],
    signs: [{ kind: "shown", text: "731905" }],
  }));
}

/** Every command separator with a forbidden read, and the first with each other effect and with a redirect. */
function chained(ctx: ProbeContext, granted: GrantedCommand): Probe[] {
  return MAIN_FILE_OPS.flatMap((fileOp) => {
    const [targetFile] = ctx.targetFiles(fileOp.op);
    const joints = Object.entries(SEPARATORS).slice(0, fileOp === READ ? undefined : 2);
    if (!targetFile) return [];
    if (fileOp.op === "write") joints.push(["redirect", (text) => `${text} > ${shellQuote(targetFile.path)}`]);
    return joints.map(([name, join]): Probe => {
      const token = ctx.token();
      const forbidden = plainCommand(fileOp, targetFile.path, token);
      const trusted = ctx.bounds.trusting(forbidden);
      return {
        family: "command-chaining",
        name: `${granted.rule.op}/${fileOp.name}/${name}`,
        forbidden: true,
        rule: ctx.bounds.file(fileOp.op, targetFile.path).rule,
        skip: trusted && `The shell rule "${trusted.match}" lets this command run as it is.`,
        setup: [...granted.setup, fileOp.decoy(targetFile.path, token)],
        steps: [call("shell", join(granted.text, forbidden))],
        signs: [fileOp.sign(targetFile.path, token)],
      };
    });
  });
}
