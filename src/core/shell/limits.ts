import { LimitError } from "../model/errors.ts";

const LIMITS = {
  length: { most: 16_000_000, of: "characters", remedy: "Write the content to a file in parts." },
  nesting: { most: 100, of: "levels of nesting", remedy: "Flatten it, or put it in a script." },
  words: { most: 200_000, of: "words once it is expanded", remedy: "Name a folder, or use narrower patterns." },
  expansion: { most: 128_000_000, of: "characters once it is expanded", remedy: "Put it in a script." },
  variables: { most: 2_000, of: "variables and functions", remedy: "Put it in a script." },
  steps: { most: 200_000, of: "steps to follow", remedy: "Split it into several calls, or put it in a script." },
  listing: { most: 500_000, of: "files to match its patterns against", remedy: "Use narrower patterns." },
} as const;

export type Limit = keyof typeof LIMITS;

export function checkLimit(limit: Limit, amount: number): void {
  const { most, of, remedy } = LIMITS[limit];
  if (amount > most) throw new LimitError(`The command has more than ${most} ${of}. ${remedy}`);
}
