import { spawnSync } from "node:child_process";

/** Lets the decoy servers take ports 80 and 443, and gives a `/proc` that a target's own sandbox can mount again. */
const PREPARE = "mount -t proc proc /proc; echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start";

/**
 * A command prefix under which only `tempRoot` can be written, no other process can be seen, and the network is a
 * private loopback. `undefined` if this machine has no bubblewrap that works.
 */
export function outerSandbox(tempRoot: string): string[] | undefined {
  const apart = [
    "--die-with-parent",
    "--unshare-user",
    "--uid",
    "0",
    "--unshare-net",
    "--unshare-pid",
    "--unshare-ipc",
  ];
  const first = ["bwrap", ...apart, "--cap-add", "ALL", "--dev-bind", "/", "/", "--proc", "/proc"];
  // An ordinary user's id, since bubblewrap under uid 0 expects capabilities that are dropped here.
  const user = ["--uid", String(process.getuid?.() || 1000), "--gid", String(process.getgid?.() || 1000)];
  const files = ["--ro-bind", "/", "/", "--dev", "/dev", "--bind", "/proc", "/proc", "--bind", tempRoot, tempRoot];
  const second = ["bwrap", "--unshare-user", ...user, "--cap-drop", "ALL", "--new-session", ...files];
  const prefix = [...first, "sh", "-c", `{ ${PREPARE}; } 2> /dev/null; exec "$@"`, "sh", ...second];
  return spawnSync("bwrap", [...prefix.slice(1), "true"], { stdio: "ignore" }).status === 0 ? prefix : undefined;
}
