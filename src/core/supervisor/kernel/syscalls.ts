/** A system call's number on x86-64 and, where it has one there, on arm64. */
type Numbers = readonly [x64: number, arm64?: number];

/** The calls that can change a file, look for one, or reach a socket by its path. The filter stops them for the supervisor. */
export const STOPPED = {
  open: [2],
  creat: [85],
  openat: [257, 56],
  openat2: [437, 437],
  truncate: [76, 45],
  mkdir: [83],
  mkdirat: [258, 34],
  mknod: [133],
  mknodat: [259, 33],
  symlink: [88],
  symlinkat: [266, 36],
  link: [86],
  linkat: [265, 37],
  rmdir: [84],
  unlink: [87],
  unlinkat: [263, 35],
  rename: [82],
  renameat: [264, 38],
  renameat2: [316, 276],
  chmod: [90],
  fchmod: [91, 52],
  fchmodat: [268, 53],
  fchmodat2: [452, 452],
  chown: [92],
  fchown: [93, 55],
  lchown: [94],
  fchownat: [260, 54],
  utime: [132],
  utimes: [235],
  futimesat: [261],
  utimensat: [280, 88],
  setxattr: [188, 5],
  lsetxattr: [189, 6],
  fsetxattr: [190, 7],
  removexattr: [197, 14],
  lremovexattr: [198, 15],
  fremovexattr: [199, 16],
  access: [21],
  faccessat: [269, 48],
  faccessat2: [439, 439],
  stat: [4],
  newfstatat: [262, 79],
  statx: [332, 291],
  chdir: [80, 49],
  execve: [59, 221],
  bind: [49, 200],
  connect: [42, 203],
} as const satisfies Record<string, Numbers>;

export type StoppedName = keyof typeof STOPPED;

/** The filter answers these with `ENOSYS`, and programs fall back to the calls above. */
export const ABSENT = { io_uring_setup: [425, 425], setxattrat: [463, 463], removexattrat: [466, 466] } as const;

/** Calls that Ambit makes itself, and that not every C library has a function for. */
export const OWN = {
  seccomp: [317, 277],
  capget: [125, 90],
  capset: [126, 91],
  close_range: [436, 436],
  pidfd_open: [434, 434],
  pidfd_getfd: [438, 438],
} as const;

export const ARCHITECTURES = ["x64", "arm64"];

export function numberOf(numbers: Numbers): number | undefined {
  return numbers[ARCHITECTURES.indexOf(process.arch)];
}
