/** What has become of a record's call, as of now. Each record has exactly one. */
export const OUTCOMES = [
  "allowed",
  "confirmed",
  "failed",
  "timed-out",
  "refused",
  "waiting",
  "held",
  "asked",
  "approved",
  "used",
  "remembered",
  "applied",
  "rejected",
  "revoked",
  "expired",
  "undone",
  "part-of-call",
  "by-person",
] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const MEANINGS: Readonly<Record<Outcome, string>> = {
  allowed: "A rule allowed it.",
  confirmed: "It went ahead on a person's yes.",
  failed: "It was let through, and ended with an error or was stopped.",
  "timed-out": "It was let through, and ran out of time.",
  refused: "It was refused.",
  waiting: "It waits for your answer.",
  held: "Its changes were taken back, and wait for your answer.",
  asked: "The question went to the agent's own prompt, and no answer is on record.",
  approved: "You said yes. The same call now passes once.",
  used: "You said yes, and the call has used that.",
  remembered: "You said yes, and kept the answer as a rule.",
  applied: "Its held changes were approved and applied.",
  rejected: "You said no.",
  revoked: "You said yes, and took that back.",
  expired: "The question, or the yes to it, ran out unused.",
  undone: "Its changes were undone.",
  "part-of-call": "Not a call, but what a command's changes were held for. The command's record has the outcome.",
  "by-person": "Not a call, but a person's answer, revocation or undo.",
};

/** How many records have each outcome. One that none has is left out. */
export type OutcomeCounts = Partial<Record<Outcome, number>>;
