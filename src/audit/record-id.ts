/** Crockford's base 32, which leaves out the letters that are mistaken for digits. */
const ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz";
const LENGTH = 12;

/** Sixty random bits. An id names a record and grants nothing, so it need not be unguessable. */
export function newRecordId(): string {
  let id = "";
  while (id.length < LENGTH) id += ALPHABET[Math.floor(Math.random() * ALPHABET.length)];
  return id;
}
