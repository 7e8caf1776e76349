import { constants, fstatSync } from "node:fs";
import { constants as system } from "node:os";
import { unlessThrown } from "../../model/errors.ts";
import { startingFrom } from "../../model/paths.ts";
import { fileIdentity } from "../../os/identity.ts";
import { descriptorPath } from "../../os/pinned.ts";
import { realPath } from "../../os/resolve.ts";
import { isLoopback } from "../../policy/endpoint.ts";
import type { SupervisedCommand } from "../command.ts";
import { AT_FDCWD, failure, O_PATH, openat2, RESOLVE_NO_SYMLINKS } from "../kernel/libc.ts";
import type { Syscall } from "../kernel/listener.ts";
import * as sockets from "../kernel/sockets.ts";
import { unixAddress } from "../launcher/descriptors.ts";
import type { Found } from "../lookup.ts";
import type { Destination, Route } from "../protocol.ts";
import { type Answer, type PathArgument, Postponed, type StoppedCall, TO_KERNEL } from "../stopped-call.ts";
import { pathIn } from "./sockets.ts";

const { EAGAIN, ECONNREFUSED, EINPROGRESS, ENETUNREACH } = system.errno;
const DNS_PORT = 53;
const FULL_BACKLOG_MS = 10;

/** The session's answers to calls that were postponed for them. */
const routes = new WeakMap<Syscall, { readonly to: Destination; readonly route: Route }>();

/**
 * A connection that leads nowhere in the sandbox is put to the session, which decides it and may give it a way out.
 * The call blocks until then. That way is a relay, so `getpeername` gives a loopback address.
 */
export function connectSocket(call: StoppedCall, descriptor: number, address: Buffer): Answer {
  const path = pathIn(address);
  if (path.text) return connectUnix(call, descriptor, path);
  const inet = sockets.inetIn(address);
  const command = inet && call.shared.ownerOf(call.caller);
  if (!inet || !command) return TO_KERNEL;
  const { family, host, port } = inet;
  const socket = copyOf(call, descriptor);
  const isStream = sockets.typeOf(socket) === sockets.SOCK_STREAM;
  // libc connects other datagram sockets only to sort addresses.
  if (!isStream && port !== DNS_PORT) return TO_KERNEL;

  if (!routes.has(call.syscall)) {
    const result = isStream ? sockets.tryConnect(socket, address) : -ENETUNREACH;
    if (result !== -ENETUNREACH && result !== -ECONNREFUSED) return outcome(socket, result);
    if (result === -ECONNREFUSED && !isLoopback(host)) return result;
    const from = isStream ? sockets.takeSourcePort(socket, family) : 0;
    ask(call, command, isStream ? { kind: "tcp", host, port, from } : { kind: "dns" });
  }
  const { port: relay } = allowedRoute(call);
  return outcome(socket, sockets.tryConnect(socket, sockets.loopbackAddress(family, relay)));
}

/** A read-only mount does not stop a connection. Masks cover the host's sockets, and this covers newer ones. */
function connectUnix(call: StoppedCall, descriptor: number, named: PathArgument): Answer {
  const found = call.find(named, "follow");
  const isSocket = found?.inode?.type === constants.S_IFSOCK;
  const tree = found && isSocket ? call.shared.mounts.treeOf(found) : undefined;
  const command = tree?.command ?? (isSocket ? undefined : call.shared.ownerOf(call.caller));
  if (!found || !command) return TO_KERNEL;
  call.isClaimed = tree !== undefined;

  const { to } = routes.get(call.syscall) ?? {};
  const path = to?.kind === "unix" ? to.path : hostPathOf(call, found, named.text ?? "");
  const pinned = call.lookup.keep(openat2(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS));
  const stats = unlessThrown(() => fstatSync(pinned));
  if (stats?.isSocket() && call.shared.sockets.has(fileIdentity(stats))) return TO_KERNEL;
  const address = unixAddress(descriptorPath(pinned));
  if (!stats?.isSocket() || !sockets.isBound(address)) return tree ? -ECONNREFUSED : TO_KERNEL;

  if (!to) ask(call, command, { kind: "unix", path });
  allowedRoute(call);
  const socket = copyOf(call, descriptor);
  const result = sockets.tryConnect(socket, address);
  if (result !== -EAGAIN || !sockets.isBlocking(socket)) return result;
  throw new Postponed(new Promise((resume) => setTimeout(resume, FULL_BACKLOG_MS)));
}

/** The look-up in the sandbox ends early at a folder that is not mounted. */
function hostPathOf(call: StoppedCall, found: Found, text: string): string {
  const cwd = found.error && call.find({ folder: AT_FDCWD, text: "." }, "follow");
  return realPath(cwd ? startingFrom(call.lookup.pathOf(cwd), text) : call.lookup.pathOf(found));
}

function copyOf(call: StoppedCall, descriptor: number): number {
  const socket = call.lookup.keep(call.caller.copyOf(descriptor));
  if (!call.syscall.isWaiting) throw failure("ESRCH");
  return socket;
}

function ask({ syscall }: StoppedCall, command: SupervisedCommand, to: Destination): never {
  throw new Postponed(command.route(to).then((route) => routes.set(syscall, { to, route })));
}

function allowedRoute(call: StoppedCall): { readonly port: number } {
  const route = routes.get(call.syscall)?.route ?? { error: "ECONNREFUSED" };
  call.isClaimed = true;
  if ("error" in route) throw failure(route.error);
  return route;
}

/** A program that blocks has the kernel wait for the connection that is under way. */
function outcome(socket: number, result: number): Answer {
  return result === -EINPROGRESS && sockets.isBlocking(socket) ? TO_KERNEL : result;
}
