import { getEventListeners, once } from "node:events";
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { expect, test } from "vitest";
import { destroyedOnAbort } from "./channel.ts";
import { openPipe } from "./pipe.ts";

test("a signal destroys an open socket, and keeps none that has closed", async () => {
  const stop = new AbortController();
  const pipes = [openPipe(), openPipe()];
  const [closed, open] = pipes.map(({ read }) =>
    destroyedOnAbort(new Socket({ fd: read, writable: false }), stop.signal),
  );
  await once(closed.destroy(), "close");
  expect(getEventListeners(stop.signal, "abort")).toHaveLength(1);
  stop.abort();
  expect(open.destroyed).toBe(true);
  for (const { write } of pipes) closeSync(write);
});
