import { posix } from "node:path";
import { type HttpRequest, isTransfer, type PathEffect, type Walk } from "../model/effect.ts";
import type { PathOperation } from "../model/operation.ts";
import { isWithin, startingFrom } from "../model/paths.ts";
import type { Role } from "../model/program.ts";
import { shorten } from "../model/text.ts";
import type { Analysis, Cause, Context } from "./analysis.ts";
import { escapePattern, expandGlob } from "./glob.ts";
import { NUMBER, possibilities, shown, startOf, type Value } from "./value.ts";

/** The roles that name a file or a host. */
export type TargetRole = Exclude<Role, "text" | "directory" | "script" | "code" | "shell" | "command">;

export type PathDetails = Pick<
  PathEffect,
  "reach" | "walk" | "onLink" | "folder" | "truncates" | "loads" | "drops" | "spare"
>;

const DEVICE = /^\/dev\/(?:null|zero|u?random|tty)$/;
const DESCRIPTOR = /^\/(?:dev\/std(?:in|out|err)|(?:dev|proc\/self)\/fd\/\d+)$/;
const USUAL_USE = { read: /(?:stdin|\/0|\/63)$/, write: /(?:std(?:out|err)|\/[12]|\/63)$/ };
const MOST_OPEN_FILES = 32;
const SETTINGS = /(?:^|\/)(?:\.[^./]|ambit\.yaml$)/;
const PARTICIPLES = { read: "read", write: "written", delete: "deleted" } as const;

export function isStream(path: string): boolean {
  return DEVICE.test(path) || DESCRIPTOR.test(path);
}

/** One place in a command that causes effects: it knows its working folder, and the cause to attribute them to. */
export class Site {
  readonly context: Context;
  readonly analysis: Analysis;
  readonly cause: Cause;
  cwd: string | undefined;

  constructor(context: Context, cwd: string | undefined, cause: Cause) {
    this.context = context;
    this.analysis = context.analysis;
    this.cwd = cwd;
    this.cause = cause;
  }

  use(role: TargetRole, value: Value, walk?: Walk): void {
    switch (role) {
      case "network":
        this.contact(value);
        break;
      case "name":
        this.touch("read", value, { reach: "name", onLink: true });
        break;
      case "list":
        for (const each of this.eachOf(value)) {
          this.touch("read", each, this.isFolder(each) ? { folder: true } : { reach: "name", onLink: true });
        }
        break;
      case "folder":
        this.touch("write", value, { folder: true });
        break;
      case "edit":
        this.touch("read", value);
        this.touch("write", value);
        break;
      case "read-tree":
      case "write-tree":
      case "delete-tree":
        this.touch(role.slice(0, -"-tree".length) as PathOperation, value, { reach: "tree", ...(walk && { walk }) });
        if (role === "read-tree" && walk?.followLinks) this.#readThroughNewLinks(value, walk);
        break;
      default:
        this.touch(role, value);
    }
  }

  touch(op: PathOperation, value: Value, details: PathDetails = {}): void {
    let within = typeof value === "string" ? undefined : value.choices?.within;
    let paths = this.paths(value);
    // A search by content is unlikely to match a settings file, and assuming so would refuse a legitimate edit.
    if (op !== "read" && within?.byContent && (possibilities(value)?.some((name) => SETTINGS.test(name)) ?? true)) {
      [paths, within] = [undefined, undefined];
    }
    if (paths) {
      for (const target of paths) {
        for (const file of this.#filesBehind(op, target))
          this.analysis.effects.push({ op, target: file, ...details, ...this.cause });
      }
    } else if (within && op === "read" && details.reach === "name") {
      for (const folder of within.folders) this.use("list", folder);
    } else if (within) {
      const include = details.reach === "tree" ? undefined : within.names;
      for (const folder of within.folders)
        this.touch(op, folder, { reach: "tree", walk: { include, followLinks: within.followLinks } });
    } else {
      const what = typeof value === "string" ? `the folder that ${value} is in` : value.text;
      this.unknown(`What is ${PARTICIPLES[op]} depends on ${shorten(what, 80)}, which is not known.`, op === "delete");
    }
  }

  /** Every absolute path that a value may name; `undefined` where that cannot be said. */
  paths(value: Value): string[] | undefined {
    if (typeof value === "string") {
      if (value === "") return [];
      return this.cwd !== undefined || value.startsWith("/") ? [startingFrom(this.cwd ?? "/", value)] : undefined;
    }
    const { shape } = value;
    // A command that fails prints no number, so the name may also be without it.
    const names = (shape === undefined ? possibilities(value) : [shape, shape.replaceAll(NUMBER, "")])?.filter(Boolean);
    if (!names || (this.cwd === undefined && names.some((name) => !name.startsWith("/")))) return undefined;
    const paths = names.map((name) => startingFrom(this.cwd ?? "/", name));
    if (shape === undefined) return paths;

    return paths.flatMap((path) => (path.includes(NUMBER) ? this.#numbered(path) : path));
  }

  /** The paths one by one where they are known, for a use that depends on what each is. */
  eachOf(value: Value): readonly Value[] {
    return (typeof value !== "string" && this.paths(value)) || [value];
  }

  /** A name with a number in it is any such file that exists, or a new one, which is shown with a star. */
  #numbered(path: string): string[] {
    const skeleton = (text: string): string => text.replace(/[-:0-9a-f\0]+/g, NUMBER);
    const matches = expandGlob(escapePattern(path).replaceAll(NUMBER, "*"), "/", this.analysis);
    return [...matches.filter((match) => skeleton(match) === skeleton(path)), path.replaceAll(NUMBER, "*")];
  }

  /** The one absolute path that a value names. */
  path(value: Value): string | undefined {
    return typeof value === "string" ? this.paths(value)?.[0] : undefined;
  }

  /** Whether the value names a symlink itself. With a final slash it names the symlink's target. */
  isLink(value: Value): boolean {
    const path = this.path(value);
    if (path === undefined || /\/\.{0,2}$/.test(path)) return false;
    const { realPath } = this.analysis.surroundings;
    return realPath(path) !== posix.join(realPath(posix.dirname(path)), posix.basename(path));
  }

  isFolder(value: Value): boolean {
    return this.paths(value)?.some((path) => this.analysis.disk.kind(path) === "folder") ?? false;
  }

  unknown(why: string, alwaysAsk = false): void {
    this.analysis.unknown(this.cause, why, alwaysAsk);
  }

  /** A walk of the disk cannot find the symlinks that earlier parts of the command create. */
  #readThroughNewLinks(tree: Value, walk: Walk): void {
    const { effects, surroundings } = this.analysis;
    for (const link of effects.filter(isTransfer).filter(({ op }) => op === "symlink")) {
      const folder = surroundings.realPath(posix.dirname(link.target));
      if (this.paths(tree)?.some((root) => isWithin(folder, surroundings.realPath(root)))) {
        this.touch("read", startingFrom(folder, link.from), { reach: "tree", walk });
      }
    }
  }

  /** A device is not a file. `/dev/fd/N` stands for any file that a redirect opened, since Linux reopens it. */
  #filesBehind(op: PathOperation, path: string): readonly string[] {
    if (op === "delete" || !isStream(path)) return [path];
    const isUsual = USUAL_USE[op].test(path) && !this.analysis.hasCrossedStreams;
    if (isUsual || DEVICE.test(path)) return [];
    if (this.analysis.openFiles.length <= MOST_OPEN_FILES) return this.analysis.openFiles;
    this.unknown(`Which file ${path} stands for is not known.`);
    return [];
  }

  contact(value: Value, requestTo?: (url: string, isWhole: boolean) => HttpRequest | undefined): void {
    // The rest of an address does not matter once its host has ended.
    const whole = possibilities(value);
    const targets = whole ?? /^(?:\w+:\/\/)?[^/?#]+\/(?!\/|$(?<=:\/))/.exec(startOf(value))?.slice(0, 1);
    if (!targets) this.unknown(`The host depends on ${shorten(shown(value), 80)}, which is not known.`);
    for (const target of targets ?? []) {
      const request = requestTo?.(target, whole !== undefined);
      this.analysis.effects.push({ op: "network", target, ...(request && { request }), ...this.cause });
    }
  }
}
