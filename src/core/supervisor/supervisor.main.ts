// The supervisor of one session: supervisor SESSION_FOLDER
// It is a process of its own because closing a file drops every POSIX lock that the process has on it, such as those
// of an application's SQLite.
import { once } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { messageOf } from "../model/errors.ts";
import { storeCompiledCode } from "../os/code-cache.ts";
import { whenReadable } from "../os/native.ts";
import { INSTALL_FOLDER } from "../os/places.ts";
import { SupervisedCommand } from "./command.ts";
import { HANDLERS, isOfSetUp } from "./dispatch.ts";
import type { ReadStops } from "./kernel/filter.ts";
import { close, inodeAt, withoutCapabilities } from "./kernel/libc.ts";
import { Listener, type Syscall } from "./kernel/listener.ts";
import { KnownFolders } from "./known-folders.ts";
import { MountTable } from "./mount-table.ts";
import { checkOutside } from "./operations/outside.ts";
import { restoreOrphanedDeletes } from "./orphaned-deletes.ts";
import { Projects } from "./projects.ts";
import type { SessionMethods, SupervisorMethods } from "./protocol.ts";
import { Rpc } from "./rpc.ts";
import { type Answer, Postponed, type Shared, StoppedCall, TO_KERNEL } from "./stopped-call.ts";

/** Calls are taken back to back for this long, before messages and timers get their turn. */
const BURST_MS = 4;
const EIO = -5;

const folder = process.argv[2] ?? "";
const commands = new Map<string, SupervisedCommand>();
const launchers = new Map<ReadStops, Promise<string>>();
const projects = new Projects();
/** A thread is slow to start, so the first one does while the session still plans its command. */
const spareThreads = [startThread()];

let hasSessionLeft = false;

const mounts = new MountTable();
const shared: Shared = {
  mounts,
  folders: new KnownFolders(mounts),
  sockets: new Set(),
  commandOf: (caller) => mounts.commandOf(caller, commands.size === 1),
  isMaskedName(name) {
    for (const command of commands.values()) if (command.secrets.maskedNames.has(name)) return true;
    return false;
  },
  ownerOf(caller) {
    const root = caller.open("root");
    const proc = inodeAt(root, "proc")?.mount;
    close(root);
    return [...commands.values()].find((command) => command.hasProcMount(proc));
  },
  onBound: (identity) => void session.call("bound", identity).catch(() => {}),
  greet(token, { caller, syscall }) {
    const command = commands.get(token);
    if (!command?.arrive(caller)) return undefined;
    mounts.add(command, caller, syscall.thread);
    return command;
  },
};

const session: Rpc<SessionMethods, SupervisorMethods> = new Rpc(process, {
  start(order) {
    const { token, reads } = order;
    const launcher = launchers.get(reads) ?? startLauncher(reads);
    launchers.set(reads, launcher);
    commands.set(
      token,
      new SupervisedCommand(order, projects.of(order), {
        ask: (effects) => session.call("ask", token, effects),
        route: (to) => session.call("route", token, to),
        note: (text) => void session.call("note", token, text).catch(() => {}),
        opened: (file) => void session.call("opened", token, file).catch(() => {}),
        want: (want) => void session.call("want", token, want).catch(() => {}),
        report: (report) => void session.call("report", token, report).catch(() => {}),
      }),
    );
    return launcher;
  },
  begin: (token, label, grants) => commands.get(token)?.begin(label, grants),
  settle: (token) => (commands.get(token) as SupervisedCommand).settle(),
  renew: (token, label, grants) => commands.get(token)?.renew(label, grants),
  forget(token) {
    const command = commands.get(token);
    commands.delete(token);
    if (command) mounts.remove(command);
    command?.close();
  },
  leave() {
    hasSessionLeft = true;
  },
} satisfies SupervisorMethods);

/** The thread waits to be told what to filter, and answers with its listener's descriptor. */
function startThread(): { worker: Worker; answer: Promise<number[]> } {
  const worker = new Worker(join(INSTALL_FOLDER, "dist/launcher.cjs"), { trackUnmanagedFds: false });
  const answer = once(worker, "message");
  // A failure is told to the command that needs the thread.
  answer.catch(() => {});
  return { worker, answer };
}

async function startLauncher(reads: ReadStops): Promise<string> {
  const socket = join(folder, `launcher-${process.pid}-${reads}`);
  const { worker, answer } = spareThreads.pop() ?? startThread();
  worker.postMessage({ socket, reads });
  const listener = new Listener((await answer)[0] as number, reads);
  whenReadable(listener.descriptor, () =>
    withoutCapabilities(() => {
      const until = performance.now() + BURST_MS;
      for (
        let syscall = listener.receive(0);
        syscall;
        syscall = performance.now() < until ? listener.receive(1) : undefined
      )
        handle(syscall);
    }),
  );
  return socket;
}

/** Any error fails the system call. */
function handle(syscall: Syscall): void {
  if (!process.connected) return void syscall.answer(EIO);
  const call = new StoppedCall(syscall, shared);
  try {
    for (const command of commands.values()) command.drafts.placeClosed();
    const answer = attempt(call);
    if (answer === TO_KERNEL) syscall.leaveToKernel();
    else syscall.answer(answer);
  } catch (error) {
    const again = (): void => withoutCapabilities(() => handle(syscall));
    if (error instanceof Postponed) error.until.then(again, () => syscall.answer(EIO));
    else if (call.isClaimed) syscall.answer(errorNumberOf(error));
    else syscall.leaveToKernel();
  } finally {
    call.lookup.close();
  }
}

function attempt(call: StoppedCall): Answer {
  if (mounts.isEmpty && isOfSetUp(call.syscall)) return TO_KERNEL;
  try {
    const answer = HANDLERS[call.syscall.name](call, call.syscall);
    if (answer === TO_KERNEL) for (const found of call.outside) checkOutside(call, found);
    return answer;
  } finally {
    call.lookup.restoreModes();
  }
}

function errorNumberOf(error: unknown): number {
  const { errno } = error as { errno?: number };
  if (errno !== undefined && errno < 0) return errno;
  for (const command of commands.values())
    command.note(`The supervisor failed, and refused a change: ${messageOf(error)}`);
  return EIO;
}

// By default Node opens a debugger on the loopback when it gets this signal.
process.on("SIGUSR1", () => {});
process.on("disconnect", async () => {
  try {
    if (!hasSessionLeft) await Promise.allSettled([...commands.values()].map(restoreOrphanedDeletes));
    for (const command of commands.values()) command.close();
    if (launchers.size > 0) storeCompiledCode();
  } finally {
    process.exit();
  }
});
// An orderly exit, as after an uncaught error, would wait for the launchers, whose own calls nobody answers any more.
process.on("exit", () => process.kill(process.pid, "SIGKILL"));
