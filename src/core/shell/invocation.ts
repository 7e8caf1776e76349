import { isTransfer, type SpawnEffect, type TransferEffect, type Walk } from "../model/effect.ts";
import type { Role } from "../model/program.ts";
import { shellQuote, shorten } from "../model/text.ts";
import { type Context, contextWith, deeper, inSubshell, LONGEST_SOURCE, runText } from "./analysis.ts";
import { onlyReports, wipedBy } from "./kinds.ts";
import { findProgram } from "./programs/catalogue.ts";
import { Site } from "./site.ts";
import { type State, startingState, withVariable } from "./state.ts";
import { followEntry } from "./usage.ts";
import { known, possibilities, shown, type Value } from "./value.ts";
import { changesWhatRuns } from "./variables.ts";

/** A script with a found name in it is read once for each name, up to this many. */
const MOST_SCRIPTS = 1000;
const SYSTEM_FOLDER = /^(?:\/usr(?:\/local)?|\/opt\/homebrew)?\/s?bin\/(?=[^/]+$)/;

type Mutable<T> = { -readonly [Key in keyof T]: T[Key] };

/** One invocation of a program or builtin. Constructing it adds the `spawn` effect. */
export class Invocation extends Site {
  readonly name: string;
  readonly args: readonly Value[];
  /** The state that the program starts from, and that the shell goes on with. */
  state: State;
  /** What the program prints, where that is known. */
  output: Value | undefined;
  #runsCode = false;
  readonly #spawn: Mutable<SpawnEffect>;

  constructor(argv: readonly Value[], state: State, context: Context, source: string, builtin = false) {
    const written = known(argv[0]);
    const name = written?.startsWith("/") ? written.replace(SYSTEM_FOLDER, "") : written;
    const args = argv.slice(1);
    const words = argv.length > 0 && name === written ? argv : [name ?? "", ...args];
    const spawn: Mutable<SpawnEffect> = {
      op: "spawn",
      target: commandLine(words),
      argv: name === undefined ? [undefined] : words.map(known),
      source,
    };
    if (context.by) spawn.by = context.by;
    if (builtin) spawn.builtin = builtin;
    if (context.background) spawn.background = true;
    super(context, state.cwd, { source, by: spawn });
    this.name = name ?? "";
    this.args = args;
    this.state = state;
    this.#spawn = spawn;
    this.analysis.effects.push(spawn);
  }

  /** Adds the program's effects. */
  analyse(): void {
    const { name } = this;
    const program = findProgram(name.slice(name.lastIndexOf("/") + 1), this.analysis.surroundings.programs);
    // A program outside the system's folders can be anything, though it likely does what its name says too.
    if (name.includes("/")) this.runsCode();
    else if (name === "") this.unknown("Which program it runs is not known.");
    else if (!program) this.unknown(`What ${shorten(name, 80)} does is not known.`);
    if (program) followEntry(this, program, this.args, [name]);
    this.#spawn.cwd = this.cwd;
    if (!program || this.#runsCode) this.#classify();
  }

  #classify(): void {
    const words = [this.name, ...this.args.map(shown)];
    const wipes = wipedBy(words, known(this.context.stdin) ?? "");
    const variables = (): string[] => [
      ...this.state.variables.keys(),
      ...Object.keys(this.analysis.surroundings.addedVariables),
    ];
    if (wipes) this.#spawn.wipes = wipes;
    else if (!this.#spawn.argv.includes(undefined) && onlyReports(words, variables)) this.#spawn.onlyReports = true;
  }

  apply(role: Role, value: Value, walk?: Walk): void {
    switch (role) {
      case "text":
        break;
      case "directory":
        this.cwd = value === "" ? this.cwd : this.path(value);
        break;
      case "script":
        if (value !== "-") this.use("read", value);
        this.runsCode();
        break;
      case "code":
        this.runsCode();
        break;
      case "shell":
        this.runShell(value);
        break;
      case "command":
        this.run([value]);
        break;
      case "read":
        if (value !== "-") this.#readFiles(value);
        break;
      default:
        if (value !== "-" || role.startsWith("delete")) this.use(role, value, walk);
    }
  }

  transfer(op: TransferEffect["op"], from: string, target: string, walk?: Walk): void {
    this.analysis.effects.push({ op, from, target, ...(walk && { walk }), ...this.cause });
  }

  runsCode(): void {
    if (!this.#runsCode) this.unknown(`${this.name} runs code that cannot be read.`);
    this.#runsCode = true;
  }

  /** Sets the normalised words against which rules match this command. */
  means(words: readonly Value[]): void {
    const meaning = words.map(known);
    const { argv } = this.#spawn;
    const differs = meaning.length !== argv.length || meaning.some((word, index) => word !== argv[index]);
    if (differs || this.#spawn.meaning) this.#spawn.meaning = meaning;
  }

  /** The state for a command that this one starts with a variable added. */
  withVariable(state: State, name: string, value: Value): State {
    if (changesWhatRuns(name, value, this.analysis)) {
      this.analysis.unknown(
        { source: this.cause.source },
        `Setting ${name} changes what the command runs or where it acts.`,
      );
    }
    return withVariable(state, name, { values: [value], exported: true });
  }

  /** Starts another program, and gives what that prints. */
  run(argv: readonly Value[], change: Partial<Context> = {}, state = this.state): Value | undefined {
    if (argv.length === 0) return undefined;
    this.analysis.spend("steps", 1);
    const inner = new Invocation(
      argv,
      { ...state, cwd: this.cwd },
      deeper(this.context, { ...change, by: this.#spawn }),
      this.cause.source,
    );
    inner.analyse();
    return inner.output;
  }

  /** Starts a new shell, which has only the exported variables. */
  runShell(script: Value, [zero, ...args]: readonly Value[] = [], change: Partial<Context> = {}): void {
    const texts = possibilities(script);
    if (!texts || texts.length > MOST_SCRIPTS) {
      this.unknown(`The shell runs ${shorten(shown(script), 80)}, which is not known.`);
      return;
    }
    const variables = new Map([...this.state.variables].filter(([name, { exported }]) => exported && name !== "IFS"));
    variables.set("@", { values: args });
    if (zero !== undefined) variables.set("0", { values: [zero] });
    const state = { ...startingState(this.cwd, variables), folders: this.state.folders };
    const context = contextWith(this.context, { tested: false, ...change, by: this.#spawn });
    for (const text of texts) inSubshell(context, (inner) => runText(text, state, inner));
  }

  /** Reading a folder as a file fails, so `wc -l *` reveals nothing through a symlink to a folder. */
  #readFiles(value: Value): void {
    const { disk, effects, surroundings } = this.analysis;
    const leadsToFolder = (path: string): boolean =>
      surroundings.kind(path) === "folder" &&
      this.isLink(path) &&
      disk.isSurelyFolder(path) &&
      !effects.some(isTransfer);
    for (const each of this.eachOf(value)) {
      const path = this.path(each);
      this.use(path !== undefined && leadsToFolder(path) ? "name" : "read", each);
    }
  }
}

function commandLine(argv: readonly Value[]): string {
  let line = "";
  for (const word of argv) {
    if (line.length > LONGEST_SOURCE) break;
    const text = shown(word).slice(0, LONGEST_SOURCE);
    line += `${line && " "}${typeof word === "string" ? shellQuote(text) : text}`;
  }
  return shorten(line, LONGEST_SOURCE);
}
