import { connect, isIP, type Socket } from "node:net";
import type { Duplex } from "node:stream";

/** Connects to one of `addresses`, with no look-up. */
export function dial(addresses: readonly string[], port: number): Promise<Socket> {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return new Promise((done, fail) => {
    const socket: Socket = connect(
      {
        host: "checked.invalid",
        port,
        lookup: (_host, _options, answer) => process.nextTick(answer, null, all),
        autoSelectFamily: true,
        allowHalfOpen: true,
        noDelay: true,
      },
      () => done(socket),
    ).on("error", fail);
  });
}

/** Joins two connections until both have ended, or either has failed. */
export function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    if (from.destroyed) to.destroy();
    from.on("error", () => to.destroy()).on("close", () => to.end(() => to.destroy()));
    from.pipe(to);
  }
}
