const KEPT_FOR_ITSELF = /^\.|\.(lock|pid|sock|tmp)$/;
/** Hashes and UUIDs, and the names that `mktemp` and its kin give by default. */
const MADE_UP = /[\da-f]{16}|[\da-f]{8}(-[\da-f]{4}){3}|^tmp[\w.-]{6,}$/i;
/** What `mkstemp` puts in the place of `XXXXXX` nearly always has a capital after a small letter or a digit. */
const FILLED_IN = /[a-z\d][A-Z][a-zA-Z\d]*$/;

/** Whether a file in a temp folder is a program's own, so that nobody would look for it by this name. */
export function isScratchName(name: string): boolean {
  return KEPT_FOR_ITSELF.test(name) || MADE_UP.test(name) || FILLED_IN.test(name);
}

const BOOKKEEPING =
  /(^|[^a-z])(caches?|logs?|history|telemetry|analytics|metrics|crash(es|pad)?|update.?(check|notifier))([^a-z]|$)/i;

/** Whether a path, from the home folder, names what a tool keeps on the side and works as well without. */
export function isBookkeeping(path: string): boolean {
  return BOOKKEEPING.test(path) || /[A-Za-z](Cache|Metrics)\b/.test(path);
}
