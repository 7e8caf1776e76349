import { constants, fstatSync, openSync } from "node:fs";
import { cFunction, checked } from "./native.ts";

const { O_NOCTTY, O_NONBLOCK, O_RDWR } = constants;
const [TIOCGWINSZ, TIOCSWINSZ] = process.platform === "darwin" ? [0x40087468, 0x80087467] : [0x5413, 0x5414];
const TCSADRAIN = 1;
/** More than a `struct termios` takes anywhere. Only the C library looks inside. */
const MODES_BYTES = 256;

const grantpt = cFunction("int grantpt(int)");
const unlockpt = cFunction("int unlockpt(int)");
const ptsname = cFunction("int ptsname_r(int, void *, size_t)");
const tcgetattr = cFunction("int tcgetattr(int, void *)");
const tcsetattr = cFunction("int tcsetattr(int, int, void *)");
const cfmakeraw = cFunction("void cfmakeraw(void *)");
const ioctl = cFunction("int ioctl(int, unsigned long, ...)");

/** A new pseudo-terminal with the size and modes of the terminal `like`. */
export function openPseudoTerminal(like: number): { master: number; slave: number } {
  const master = openSync("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK);
  const name = Buffer.alloc(128);
  checked(grantpt(master));
  checked(unlockpt(master));
  ptsname(master, name, name.length);
  const slave = openSync(name.subarray(0, name.indexOf(0)), O_RDWR | O_NOCTTY);
  tcsetattr(slave, TCSADRAIN, modesOf(like));
  copySize(like, slave);
  return { master, slave };
}

/** A pipe whose writer sees a terminal of the same size as `like`. It passes bytes as they are. */
export function openTerminal(like: number): { read: number; write: number } {
  const { master, slave } = openPseudoTerminal(like);
  makeRaw(slave);
  return { read: master, write: slave };
}

export function copySize(from: number, to: number): void {
  const size = Buffer.alloc(8);
  if (ioctl(from, TIOCGWINSZ, "void *", size) === 0) ioctl(to, TIOCSWINSZ, "void *", size);
}

/** Has a terminal pass every byte as it is, both ways. Gives the function that takes that back. */
export function makeRaw(terminal: number): () => void {
  const [before, raw] = [modesOf(terminal), modesOf(terminal)];
  cfmakeraw(raw);
  tcsetattr(terminal, TCSADRAIN, raw);
  return () => void tcsetattr(terminal, TCSADRAIN, before);
}

function modesOf(terminal: number): Buffer {
  const modes = Buffer.alloc(MODES_BYTES);
  checked(tcgetattr(terminal, modes));
  return modes;
}

export function isTerminal(descriptor: number): boolean {
  return fstatSync(descriptor).isCharacterDevice() && process.getBuiltinModule("node:tty").isatty(descriptor);
}
