/** Crockford's base 32, which leaves out the letters that are mistaken for digits. */
const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";
const LENGTH = 12;
/** Each draw from the system's generator costs about the same, however little it takes. */
const IDS_PER_DRAW = 64;

let drawn: Buffer = Buffer.of();
let next = 0;

/** Sixty bits that nobody can predict, since some ids carry a grant: a ticket's holds a person's yes. */
export function newRecordId(): string {
  const { randomBytes } = process.getBuiltinModule("node:crypto");
  if (next === drawn.length) [drawn, next] = [randomBytes(LENGTH * IDS_PER_DRAW), 0];
  let id = "";
  while (id.length < LENGTH) id += ALPHABET[(drawn[next++] ?? 0) % ALPHABET.length];
  return id;
}
