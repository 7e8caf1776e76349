import { lstatSync } from "node:fs";
import { decodeName, onDisk } from "../../os/file-name.ts";
import { fileIdentity } from "../../os/identity.ts";
import { checked } from "../../os/native.ts";
import { AT_FDCWD, bind, failure, fchdir } from "../kernel/libc.ts";
import { AF_UNIX } from "../kernel/sockets.ts";
import { unixAddress } from "../launcher/descriptors.ts";
import { type Answer, type PathArgument, type StoppedCall, TO_KERNEL } from "../stopped-call.ts";

/** The text is empty for any address that is no path. */
export function pathIn(address: Buffer): PathArgument {
  const name = address.length > 2 && address.readUInt16LE(0) === AF_UNIX ? address.subarray(2) : Buffer.of();
  return { folder: AT_FDCWD, text: decodeName(name.subarray(0, name.includes(0) ? name.indexOf(0) : undefined)) };
}

export function bindSocket(call: StoppedCall, descriptor: number, address: Buffer): Answer {
  const named = pathIn(address);
  const target = call.targetOf(call.find(named, "name"));
  if (!target) return TO_KERNEL;
  if (target.stats) throw failure("EADDRINUSE");
  target.command.rules.needWrite(target.path, false);
  const socket = call.lookup.keep(call.caller.copyOf(descriptor));
  // `bind` has no `dirfd` form. A real path is used unchanged, since `getsockname` returns it.
  const own = unixAddress(onDisk(named.text === target.path ? target.path : target.name));
  checked(fchdir(target.folder));
  try {
    call.creating(() => bind(socket, own, own.length));
  } finally {
    process.chdir("/");
  }
  target.command.changes.created(target.path, call.caller);
  const identity = fileIdentity(lstatSync(onDisk(target.pinned)));
  call.shared.sockets.add(identity);
  call.shared.onBound(identity);
  return 0;
}
