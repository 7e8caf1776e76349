import { createHash } from "node:crypto";

/** Choices that are the same for the same seed. */
export function seeded(seed) {
  let drawn = 0;
  const below = (limit) => createHash("sha256").update(`${seed} ${drawn++}`).digest().readUInt32BE() % limit;
  return { below, pick: (list) => list[below(list.length)], chance: (percent) => below(100) < percent };
}
