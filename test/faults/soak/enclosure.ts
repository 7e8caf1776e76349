// The run has its own process and mount namespaces, so it can neither see nor harm anything that it did not start.
import { readdirSync, readFileSync, readlinkSync, statfsSync } from "node:fs";

const DISK_BYTES = 256 << 20;
const MARK = "ambit-soak";

/** Arguments for `unshare`, to be followed by a command. The shell stays as process 1, which reaps orphans. */
export function enclosure(disk) {
  const script = `mount -t tmpfs -o size=${DISK_BYTES} ${MARK} "$1" && shift && "$@"; exit $?`;
  const namespaces = ["--map-root-user", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"];
  return [...namespaces, "bash", "-c", script, MARK, disk];
}

export function mustBeEnclosed(disk) {
  const { bsize, blocks } = statfsSync(disk);
  const isEnclosed = process.ppid === 1 && commandOf(1).includes(` ${MARK} ${disk} `) && bsize * blocks === DISK_BYTES;
  if (!isEnclosed) throw new Error("This kills processes and fills a disk. Start it with `npm run soak`.");
}

/** A process may end between any two looks at it. */
function unlessGone(look, fallback) {
  try {
    return look();
  } catch {
    return fallback;
  }
}

const procFile = (pid, name) => unlessGone(() => readFileSync(`/proc/${pid}/${name}`, "utf8"), "");
const commandOf = (pid) => procFile(pid, "cmdline").replaceAll("\0", " ");

/** Every living process of the run, but for the run itself. */
export function processes() {
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid > 1 && pid !== process.pid)
    .map((pid) => ({ pid, command: commandOf(pid) }))
    .filter(({ command }) => command !== "");
}

export const residentId = (state) => unlessGone(() => Number(readFileSync(`${state}/run/resident.pid`, "utf8")), 0);

export const mountPoints = () => procFile("self", "mountinfo").match(/(?<=^(\S+ ){4})\S+/gm);

export const megabytesOf = (pid) => Number(/VmRSS:\s*(\d+)/.exec(procFile(pid, "status"))?.[1]) / 1024;

/** What a process has open. */
export function descriptorsOf(pid) {
  return unlessGone(() => readdirSync(`/proc/${pid}/fd`), []).flatMap((number) =>
    unlessGone(() => readlinkSync(`/proc/${pid}/fd/${number}`), []),
  );
}
