/** The second `cat` takes over once nobody reads, so that the writer does not die of a closed pipe. */
const COPY = "cat; exec cat >/dev/null";

/** Has a process that outlives this one copy a pipe to a descriptor, until the pipe's last writer has gone. */
export function handOver(pipe: number, to: number): void {
  process
    .getBuiltinModule("node:child_process")
    .spawn("/bin/sh", ["-c", COPY], { cwd: "/", env: {}, detached: true, stdio: [pipe, to, "ignore"] })
    .on("error", () => {})
    .unref();
}
