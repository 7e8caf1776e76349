/** Crockford's base 32, which leaves out the letters that are mistaken for digits. */
const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";
const LENGTH = 12;

/** Sixty bits that nobody can predict, since some ids carry a grant: a ticket's holds a person's yes. */
export function newRecordId(): string {
  const { randomBytes } = process.getBuiltinModule("node:crypto");
  return Array.from(randomBytes(LENGTH), (byte) => ALPHABET[byte % ALPHABET.length]).join("");
}
