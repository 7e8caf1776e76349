import { posix } from "node:path";
import { type Effect, isTransfer } from "../model/effect.ts";
import { isWithin } from "../model/paths.ts";
import type { FolderEntry, Surroundings } from "./surroundings.ts";

interface Made {
  readonly kind: FolderEntry["kind"];
  /** Where its content comes from, for a copy, a move or a link. */
  readonly origin?: string;
}

/** The files as a later part of a command may find them: those on disk, and those that earlier parts made. */
export class Disk {
  readonly #surroundings: Surroundings;
  readonly #effects: readonly Effect[];
  readonly #made = new Map<string, Map<string, Made>>();
  readonly #written: string[] = [];
  readonly #removed = new Set<string>();
  #seen = 0;
  /** Counts the disk queries whose answers a concurrent command could invalidate. */
  looks = 0;

  /** `effects` grows during analysis, and is read lazily, when a query needs it. */
  constructor(surroundings: Surroundings, effects: readonly Effect[]) {
    this.#surroundings = surroundings;
    this.#effects = effects;
  }

  kind(path: string): "file" | "folder" | undefined {
    this.#catchUp();
    const present = this.#surroundings.kind(path);
    if (this.#made.size === 0 || present === "folder") return present;
    const real = this.#surroundings.realPath(path);
    if (this.#made.has(real) || this.#madeAt(real)?.kind === "folder") return "folder";
    const origin = this.#origins(real).map((each) => this.#surroundings.kind(each));
    return origin.find(Boolean) ?? present ?? (this.#madeAt(real) && "file");
  }

  /** Whether the folder is there and open to this user, and no earlier part may have changed that. */
  isSurelyFolder(path: string, access: "enter" | "write" = "enter"): boolean {
    const surroundings = this.#surroundings;
    this.looks++;
    return surroundings.kind(path) === "folder" && surroundings.permits(path, access) && !this.mayBeRemoved(path);
  }

  /** A change of mode counts too, since it can put a folder out of reach. */
  mayBeRemoved(path: string): boolean {
    this.#catchUp();
    if (this.#removed.size === 0) return false;
    return [posix.resolve(path), this.#surroundings.realPath(path)].some((spelling) =>
      ancestry(spelling).some((each) => this.#removed.has(each)),
    );
  }

  list(folder: string): readonly FolderEntry[] {
    this.looks++;
    this.#catchUp();
    const present = this.#surroundings.list(folder);
    if (this.#made.size === 0) return present;
    const real = this.#surroundings.realPath(folder);
    const places = [real, ...this.#origins(real)];
    const entries = [
      ...places.flatMap((place) => [...(this.#made.get(place) ?? [])].map(([name, { kind }]) => ({ name, kind }))),
      ...places.slice(1).flatMap((origin) => this.#surroundings.list(origin)),
      ...present,
    ];
    return [...new Map(entries.map((entry) => [entry.name, entry])).values()];
  }

  /** The real paths of the files below a real folder that earlier parts may have changed. */
  writtenBelow(folder: string): string[] {
    this.#catchUp();
    return this.#written.filter((path) => isWithin(path, folder));
  }

  /** Whether an earlier part may have changed which files git and ripgrep ignore. */
  mayUnignore(): boolean {
    this.#catchUp();
    return [...this.#written, ...this.#removed].some((path) =>
      /\/(?:\.(?:git|rg)?ignore|info\/exclude|\.git)$/.test(path),
    );
  }

  /** Notes files that a program changes as part of a wider write. */
  noteChanged(realPaths: readonly string[]): void {
    for (const path of realPaths) this.#written.push(path);
  }

  /** The text of a file that no earlier part may have changed. */
  text(path: string): string | undefined {
    this.#catchUp();
    const real = this.#surroundings.realPath(path);
    return this.#written.some((each) => isWithin(real, each)) ? undefined : this.#surroundings.text(path);
  }

  #madeAt(real: string): Made | undefined {
    return this.#made.get(posix.dirname(real))?.get(posix.basename(real));
  }

  /** The paths whose content may have been copied, moved or linked to this path, nearest first. */
  #origins(real: string): string[] {
    const origins: string[] = [];
    for (let path = real; origins.length < 40; ) {
      const holder = ancestry(path).find((each) => this.#madeAt(each)?.origin);
      if (holder === undefined) break;
      path = this.#madeAt(holder)?.origin + path.slice(holder.length);
      origins.push(path);
    }
    return origins;
  }

  #catchUp(): void {
    for (; this.#seen < this.#effects.length; this.#seen++) {
      const effect = this.#effects[this.#seen];
      if (effect?.op === "write" && /^ch(?:mod|own|grp|attr)$|^setfacl$/.test(effect.by?.argv[0] ?? "")) {
        this.#removed.add(this.#surroundings.realPath(effect.target));
      }
      if (effect?.op === "delete") this.#removed.add(this.#entryPath(effect.target));
      else if (effect?.op === "write") this.#add(effect.target, { kind: effect.folder ? "folder" : "file" });
      else if (effect && isTransfer(effect)) {
        const origin = this.#surroundings.realPath(posix.resolve(posix.dirname(effect.target), effect.from));
        if (effect.op === "move") this.#removed.add(this.#entryPath(effect.from));
        this.#add(effect.target, {
          kind: effect.op === "symlink" ? "link" : (this.#surroundings.kind(origin) ?? "file"),
          origin,
        });
      }
    }
  }

  #add(path: string, made: Made): void {
    const real = this.#surroundings.realPath(path);
    const isPlainFolder = made.kind === "folder" && !made.origin;
    // One that is there already is nothing new. Most are the work tree that git writes in.
    if (isPlainFolder && this.#surroundings.kind(real) === "folder") return;
    if (!isPlainFolder) this.#written.push(real);
    for (const each of ancestry(real)) {
      const folder = posix.dirname(each);
      const entries = this.#made.get(folder) ?? new Map<string, Made>();
      if (this.#madeAt(each) && !(each === real && made.origin)) return;
      this.#made.set(folder, entries.set(posix.basename(each), each === real ? made : { kind: "folder" }));
    }
  }

  #entryPath(path: string): string {
    return posix.join(this.#surroundings.realPath(posix.dirname(path)), posix.basename(path));
  }
}

/** A normal path and each folder above it, without the root. */
function ancestry(path: string): string[] {
  const paths: string[] = [];
  for (let end = path.length; end > 1; end = path.lastIndexOf("/", end - 1)) paths.push(path.slice(0, end));
  return paths;
}
