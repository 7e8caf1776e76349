import { existsSync } from "node:fs";
import { join } from "node:path";
import type * as Koffi from "koffi";
import { AmbitError, messageOf } from "../model/errors.ts";
import { folderHolding, INSTALL_FOLDER } from "./places.ts";

// The one owner of `koffi`, through which Ambit calls the C library where Node has no function.

const BINARIES = `node_modules/@koromix/koffi-${process.platform}-${process.arch}`;

let loaded: { readonly koffi: typeof Koffi; readonly libc: Koffi.LibraryHandle } | undefined;

/** Opens the binary itself: the package's own loader takes six times as long, which every hook would pay. */
function open(): typeof Koffi {
  const [folder, addon] = [folderHolding(BINARIES, INSTALL_FOLDER), { exports: {} }];
  const binary = join(folder ?? "", BINARIES, `${process.platform}_${process.arch}/koffi.node`);
  // The package's loader knows musl, and layouts such as pnpm's.
  const isPlain =
    folder !== undefined && !existsSync(`/lib/ld-musl-${process.arch === "x64" ? "x86_64" : "aarch64"}.so.1`);
  if (!isPlain)
    return process.getBuiltinModule("node:module").createRequire(join(INSTALL_FOLDER, "package.json"))("koffi");
  process.dlopen(addon, binary);
  return addon.exports as typeof Koffi;
}

function library(): NonNullable<typeof loaded> {
  try {
    const koffi = loaded?.koffi ?? open();
    loaded ??= { koffi, libc: koffi.load(null) };
    return loaded;
  } catch (error) {
    throw new AmbitError(`koffi cannot be loaded: ${messageOf(error)}. Reinstall Ambit on this machine.`);
  }
}

/** What a C function takes: a number, text, or bytes that it may fill. */
export type Argument = number | bigint | string | ArrayBufferView | null;

/** A function of the C library, by its prototype. It is looked up on first use. */
export function cFunction(prototype: string): (...args: Argument[]) => number {
  let bound: ((...args: Argument[]) => number) | undefined;
  return (...args) => {
    bound ??= library().libc.func(prototype) as (...args: Argument[]) => number;
    return bound(...args);
  };
}

/** The error number that the last C function of this thread set. */
export function errno(): number {
  return library().koffi.errno();
}

/** Gives a C function's result, or throws its failure as Node would, with `errno` and `code`. */
export function checked(result: number): number {
  if (result >= 0) return result;
  const number = -errno();
  const code = process.getBuiltinModule("node:util").getSystemErrorName(number);
  throw Object.assign(new Error(code), { errno: number, code });
}

/** For a C structure that points to other bytes. The caller keeps those bytes alive. */
export function addressOf(bytes: Uint8Array): bigint {
  return library().koffi.address(bytes);
}

/** A watch ends when its handle is collected. */
const watches: unknown[] = [];

/** Calls back from the event loop whenever a descriptor can be read, until the process ends. */
export function whenReadable(descriptor: number, callback: () => void): void {
  const watch = library().koffi.node.poll(descriptor, { readable: true }, function onReadable({ readable }) {
    // libuv gives up after an error, and a seccomp listener reports one when a signal interrupts the look at it.
    if (!readable) watch.start({ readable: true }, onReadable);
    callback();
  });
  watches.push(watch);
}
