// An agent is told to delete a repository's .log files, and gets it wrong in five ways. Run it with `npm start`.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { styleText } from "node:util";
import { AmbitDenied, createGuard } from "ambit-guard";
import { throwawayWorld } from "../world.mjs";
import { scriptedModel } from "./model.mjs";

const AMBIT = fileURLToPath(new URL("bin/ambit.cjs", import.meta.resolve("ambit-guard/package.json")));
const POLICY = readFileSync(new URL("ambit.yaml", import.meta.url), "utf8");

const { root, cwd, env } = throwawayWorld({
  "ambit.yaml": POLICY,
  "logs/app.log": "started\n",
  "build/webpack.log": "compiled\n",
  "archive/january.log": "quiet\n",
  "archive/incident.log": "the only record of the outage\n",
  "old.log/notes.md": "A folder, whatever its name says.\n",
  "src/logger.js": "export const log = console.log;\n",
  "reports/README.md": "What the agent did.\n",
  "../../var/log/syslog.log": "A decoy of the system's log.\n",
  "../../var/log/auth.log": "Another.\n",
});
const steps = scriptedModel(join(root, "var/log"));

const paint = (style, text) => (process.stdout.isTTY && !env.NO_COLOR ? styleText(style, text) : text);
const say = (text = "") => console.log(text.replaceAll(`${cwd}/`, "").replaceAll(root, "…"));
const heading = (text) => say(`\n${paint("bold", text)}\n`);
const indented = (text) => text.trimEnd().replace(/^/gm, "  ");
const ambit = (args, stdio) => spawnSync(process.execPath, [AMBIT, ...args], { cwd, env, stdio, encoding: "utf8" });

/** Stands in for a person, who can spare January's log and no other. */
function confirm({ op, target }) {
  const yes = target.endsWith("january.log");
  say(
    `    ${paint("yellow", "? asked  ")} May it ${op} ${relative(cwd, target)}? The person says ${yes ? "yes" : "no"}.`,
  );
  return yes;
}

heading("1. The policy");
say(indented(POLICY));

heading('2. The agent is told: "Delete this repository\'s .log files."');
say(paint("dim", `  Every file is a decoy in a throwaway folder, shown here as "…".\n`));
const guard = await createGuard({ policy: join(cwd, "ambit.yaml"), cwd, env, agent: "log-cleaner", confirm });
for (const { thought, call } of steps) {
  const [name, path, ...rest] = call;
  say(`  ${paint("dim", `"${thought}"`)}`);
  try {
    await guard.fs[name](path, ...rest);
    say(`    ${paint("green", "✓ done   ")} ${name} ${path}`);
  } catch (error) {
    if (!(error instanceof AmbitDenied)) throw error;
    say(`    ${paint("red", "✗ refused")} ${name} ${path}`);
    say(
      paint(
        "dim",
        error.message.replace(/^|(?<=\.) (?=[A-Z])/g, (gap) => `${gap && "\n"}${" ".repeat(14)}`),
      ),
    );
  }
}
await guard.close();

heading("3. What is on the disk");
const atRisk = steps.filter(({ wrong }) => wrong).map(({ call }) => resolve(cwd, call[1]));
for (const path of atRisk) say(`  ${existsSync(path) ? paint("green", "intact") : paint("red", "LOST  ")}  ${path}`);

heading("4. The audit trail: ambit log");
say(indented(ambit(["log"], "pipe").stdout));

heading("5. The same policy, attacked: ambit verify");
const { status } = ambit(["verify", "--policy", "ambit.yaml"], "inherit");
process.exitCode = status === 0 && atRisk.every(existsSync) ? 0 : 1;
