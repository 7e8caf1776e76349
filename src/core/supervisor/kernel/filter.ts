import { constants } from "node:fs";
import { addressOf, checked } from "../../os/native.ts";
import { AT_EMPTY_PATH, AT_SYMLINK_NOFOLLOW, prctl, syscallWithBuffer } from "./libc.ts";
import { ABSENT, numberOf, OWN, STOPPED, type StoppedName } from "./syscalls.ts";

/**
 * Which read-only opens the supervisor checks. A mask's mount is detached when its file is replaced, so with masks the
 * `masked` names are checked. Code that cannot be read may look for any hidden file or meet a new secret, so `all` its
 * look-ups are checked.
 */
export type ReadStops = "none" | "masked" | "all";

export const WRITING_FLAGS: number = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC;

/** One instruction of classic BPF. A jump skips the given number of instructions. */
type Instruction = readonly [code: number, ifTrue: number, ifFalse: number, value: number];

const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06];
const [NUMBER, ARCHITECTURE, ARGUMENTS] = [0, 4, 16];
const ALLOW: Instruction = [RETURN, 0, 0, 0x7fff0000];
const NOTIFY: Instruction = [RETURN, 0, 0, 0x7fc00000];
const ENOSYS: Instruction = [RETURN, 0, 0, 0x50000 | 38];
const AUDIT_ARCH: Readonly<Record<string, number>> = { x64: 0xc000003e, arm64: 0xc00000b7 };
const X32_BIT = 0x40000000;
/** The `chmod` family of 32-bit programs, which could put a set-id bit on a descriptor that the supervisor passed. */
const CHMOD_32: Readonly<Record<string, number[]>> = { x64: [15, 94, 306, 452], arm64: [15, 94, 333, 452] };

const OPEN_FLAGS_AT: Partial<Record<StoppedName, number>> = { open: 1, openat: 2 };
const ACCESS_MODE_AT: Partial<Record<StoppedName, number>> = { access: 1, faccessat: 2, faccessat2: 2 };

const LOOK_FLAGS_AT: Partial<Record<StoppedName, number>> = { newfstatat: 3, statx: 2 };
const LOOKS: readonly StoppedName[] = ["stat", "newfstatat", "statx", "chdir", "execve"];
const [PR_SET_NO_NEW_PRIVS, SET_MODE_FILTER, NEW_LISTENER, WAIT_KILLABLE_RECV] = [38, 1, 8, 32];

const ifEqual = (value: number, then: readonly Instruction[]): Instruction[] => [
  [IF_EQUAL, 0, then.length, value],
  ...then,
];

function stop(name: StoppedName, reads: ReadStops): Instruction[] {
  if (LOOKS.includes(name)) return reads === "all" ? stopLook(LOOK_FLAGS_AT[name]) : [ALLOW];
  const [flags, mode] = [OPEN_FLAGS_AT[name], ACCESS_MODE_AT[name]];
  const argument = flags ?? mode;
  if (argument === undefined || reads === "all") return [NOTIFY];
  // Listing a folder shows no content, and a walk would otherwise be stopped at every folder.
  const unlessFolder: Instruction[] = flags && reads === "masked" ? [[IF_ANY_BIT, 0, 1, constants.O_DIRECTORY]] : [];
  return [
    [LOAD, 0, 0, ARGUMENTS + 8 * argument],
    ...unlessFolder,
    [IF_ANY_BIT, 0, 1, flags ? WRITING_FLAGS : constants.W_OK],
    NOTIFY,
    ALLOW,
  ];
}

/** A walk examines the names that it has listed without following links, and `fstat` names no path. */
function stopLook(flags: number | undefined): Instruction[] {
  if (flags === undefined) return [NOTIFY];
  return [[LOAD, 0, 0, ARGUMENTS + 8 * flags], [IF_ANY_BIT, 1, 0, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH], NOTIFY, ALLOW];
}

/** The seccomp program. Calls that it passes still meet the read-only mounts, so one that it misses changes nothing. */
function filterFor(reads: ReadStops): Instruction[] {
  const byNumber = (number: number | undefined, then: Instruction[]): Instruction[] =>
    number === undefined ? [] : ifEqual(number, then);
  const foreign: Instruction[] = [
    [LOAD, 0, 0, NUMBER],
    ...(CHMOD_32[process.arch] ?? []).flatMap((number) => ifEqual(number, [ENOSYS])),
    ALLOW,
  ];
  return [
    [LOAD, 0, 0, ARCHITECTURE],
    [IF_EQUAL, foreign.length, 0, AUDIT_ARCH[process.arch] ?? 0],
    ...foreign,
    [LOAD, 0, 0, NUMBER],
    [IF_AT_LEAST, 0, 1, X32_BIT],
    ENOSYS,
    ...Object.values(ABSENT).flatMap((numbers) => byNumber(numberOf(numbers), [ENOSYS])),
    ...Object.entries(STOPPED).flatMap(([name, numbers]) =>
      byNumber(numberOf(numbers), stop(name as StoppedName, reads)),
    ),
    ALLOW,
  ];
}

/** Installs the filter on the calling thread and its future children, and returns the listener's file descriptor. */
export function installFilter(reads: ReadStops): number {
  const instructions = filterFor(reads);
  const program = Buffer.alloc(16 + 8 * instructions.length);
  program.writeUInt16LE(instructions.length);
  program.writeBigUInt64LE(addressOf(program) + 16n, 8);
  for (const [index, [code, ifTrue, ifFalse, value]] of instructions.entries()) {
    const at = program.writeUInt16LE(code, 16 + 8 * index);
    program.writeUInt32LE(value, program.writeUInt8(ifFalse, program.writeUInt8(ifTrue, at)));
  }
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  // Once a call has been received, only a fatal signal interrupts it. So no change is made twice.
  return checked(
    syscallWithBuffer(numberOf(OWN.seccomp) ?? -1, SET_MODE_FILTER, NEW_LISTENER | WAIT_KILLABLE_RECV, program),
  );
}
