// Masks what a background job prints once `ambit run` has returned. It ends when the job closes its streams.
// Its order comes on standard input, so that no value is in a file or an argument list.

import { closeSync, openSync, readFileSync } from "node:fs";
import { Replacer } from "../secrets/replacer.ts";
import type { JobOutputOrder } from "./attached.ts";
import { Tap } from "./tap.ts";

const { masks, streams }: JobOutputOrder = JSON.parse(readFileSync(0, "utf8"));
const replacer = new Replacer(masks);

for (const { source, target, held } of streams) {
  const stream = replacer.stream();
  stream.write(Buffer.from(held, "base64"));
  const tap = new Tap(source, target, stream);
  void tap.closed.then(async () => {
    await tap.close();
    // Its reader may be waiting for the end of this stream alone.
    closeSync(target);
    openSync("/dev/null", "w");
  });
}
