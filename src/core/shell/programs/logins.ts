import type { Program, Programs } from "../program.ts";

/** A key store answers through a service, so no rule about files protects what it holds. */
export const SHOWS_LOGINS: Program = {
  raw: true,
  refine: (call) => call.unknown("It can print or change your stored logins.", true),
};

export const loginPrograms = (): Programs => ({
  "security secret-tool keyring pass gopass op": {
    ...SHOWS_LOGINS,
    examples: { "security find-generic-password -ws x": "unknown!", "op read op://a/b": "unknown!" },
  },
});
