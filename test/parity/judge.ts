import type { Ran } from "./copy.ts";
import type { StatedNoise, Step } from "./list.ts";
import { linesOf, unexplained } from "./noise.ts";
import { type Changes, type Entry, hashOf } from "./tree.ts";

export const CLASSES = ["same", "question", "refused", "different", "silent", "fails unguarded"] as const;

export interface Outcome extends Ran {
  readonly changes: Changes;
}

export interface Result {
  readonly command: string;
  readonly source: string | undefined;
  readonly class: (typeof CLASSES)[number];
  /** The `ambit:` lines. */
  readonly notes: readonly string[];
  readonly differences: readonly string[];
  /** Files whose content varies unguarded too, and could not be compared as text. */
  readonly uncompared: readonly string[];
  readonly milliseconds: { readonly guarded: number; readonly unguarded: number };
}

const REFUSED = 126;
const HELD = 125;
const NOTE = /^ambit: .*\n(?: {7}.*\n)*/gm;
const EMPTY = hashOf("");

type Files = Map<string, Entry>;

/** Compares one side with the controls, step by step. A file counts against the steps that change it on any side. */
export class Judge {
  readonly #noise: StatedNoise;
  readonly #files: Files = new Map();
  readonly #controlFiles: readonly Files[];
  /** Git's status repeats an old difference whenever anything else changes. */
  readonly #knownOfGit = new Set<string>();

  constructor(controls: number, noise: StatedNoise) {
    this.#noise = noise;
    this.#controlFiles = Array.from({ length: controls }, () => new Map());
  }

  /** Takes in changes that are not judged. */
  follow(changes: Changes, controls: readonly Outcome[] = []): void {
    apply(changes, this.#files);
    for (const [at, control] of controls.entries()) apply(control.changes, this.#controlFiles[at] as Files);
  }

  judge(step: Step, outcome: Outcome, controls: readonly Outcome[]): Result {
    this.follow(outcome.changes, controls);
    const { notes, stderr } = takeNotes(outcome.stderr, controls);
    const isOrdered = !this.#noise.unordered.some((command) => command.test(step.text));
    const compareStream = (name: "stdout" | "stderr", text: string): string[] =>
      this.#compareText(
        text,
        controls.map((control) => control[name]),
        isOrdered,
      ).map((line) => `${name}: ${line}`);
    const tree = this.#compareTree(new Set([outcome, ...controls].flatMap(({ changes }) => Object.keys(changes))));
    const failed = controls.find(({ status }) => status !== 0);
    const differences = failed
      ? [`status ${failed.status}`, ...`${failed.stdout}${failed.stderr}`.trimEnd().split("\n").slice(-5)]
      : [
          ...(outcome.status === 0 ? [] : [`status: ${outcome.status}, not 0`]),
          ...compareStream("stderr", stderr),
          ...compareStream("stdout", outcome.stdout),
          ...tree.differences,
        ];
    return {
      command: step.text,
      source: step.source,
      class: failed ? "fails unguarded" : classOf(outcome.status, notes, differences),
      notes,
      differences,
      uncompared: tree.uncompared,
      milliseconds: {
        guarded: Math.round(outcome.milliseconds),
        unguarded: Math.round(Math.min(...controls.map(({ milliseconds }) => milliseconds))),
      },
    };
  }

  #compareText(text: string, controls: readonly string[], isOrdered: boolean): string[] {
    const split = (each: string) => linesOf(each, this.#noise.varies);
    return unexplained(split(text), controls.map(split), isOrdered);
  }

  #compareTree(paths: ReadonlySet<string>): { differences: string[]; uncompared: string[] } {
    const listing = (files: Files): string[] =>
      [...paths].flatMap((path) => (files.has(path) ? `${files.get(path)?.mode} ${path}` : []));
    const names = unexplained(listing(this.#files), this.#controlFiles.map(listing), false);
    const differences = names.map((line) => `tree: ${line}`);
    const uncompared: string[] = [];
    for (const path of paths) {
      const entry = this.#files.get(path);
      const controls = this.#controlFiles.flatMap((files) => files.get(path) ?? []);
      if (!entry || controls.length < this.#controlFiles.length) continue;
      const hashes = new Set(controls.map(({ hash }) => hash));
      if (hashes.has(entry.hash)) continue;
      if (entry.hash !== EMPTY && this.#noise.unstable.some((form) => form.test(path))) {
        uncompared.push(path);
        continue;
      }
      const texts = controls.flatMap(({ text }) => text ?? []);
      const lines =
        entry.text !== undefined && texts.length === controls.length
          ? this.#compareText(entry.text, texts, true)
          : undefined;
      const found = (lines ?? []).map((line) => `${path}: ${line}`);
      if (entry.mode === "git" && lines) {
        differences.push(...found.filter((line) => !this.#knownOfGit.has(line)));
        for (const line of found) this.#knownOfGit.add(line);
      } else if (found.length > 0) differences.push(...found);
      // What every control wrote alike must be equal to the byte.
      else if (hashes.size === 1 || entry.hash === EMPTY) differences.push(`${path}: other content`);
      else if (!lines) uncompared.push(path);
    }
    return { differences, uncompared };
  }
}

function apply(changes: Changes, files: Files): void {
  for (const [path, entry] of Object.entries(changes)) {
    if (entry) files.set(path, entry);
    else files.delete(path);
  }
}

/** Parts Ambit's lines from the command's own. A line that a control prints too is the command's. */
function takeNotes(errors: string, controls: readonly Outcome[]): { notes: string[]; stderr: string } {
  const notes: string[] = [];
  const rest = errors.replace(NOTE, (note) => {
    if (controls.some(({ stderr }) => stderr.includes(note))) return note;
    notes.push(note.trimEnd());
    return "";
  });
  // Ambit ends an open line before its own.
  const wasOpen = notes.length > 0 && controls.every(({ stderr }) => /[^\n]$/.test(stderr));
  return { notes, stderr: wasOpen ? rest.replace(/\n$/, "") : rest };
}

function classOf(status: Ran["status"], notes: readonly string[], differences: readonly string[]): Result["class"] {
  if (notes.length === 0) return differences.length === 0 ? "same" : "silent";
  if (status === HELD || notes.some((note) => /ambit approve [0-9a-f]+\b/.test(note))) return "question";
  if (status === REFUSED) return "refused";
  return differences.length === 0 ? "same" : "different";
}
