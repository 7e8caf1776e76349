import emailAddresses from "email-addresses";

/** The parser takes some 30 µs for a character. Bare addresses need none. */
const [MOST_CHARACTERS, MOST_PARSED] = [100_000, 4000];

/** Leaves out `%` and `!`, by which servers pass mail on to another host, and what names a file, pipe or option. */
const PLAIN_ADDRESS = /^(?=\w)[\w+'=&#$*^~-]+(?:\.[\w+'=&#$*^~-]+)*@[a-z\d-]+(?:\.[a-z\d-]+)*$/i;

const UNCLEAR: readonly (readonly [RegExp, string])[] = [
  [/(?!\t)[\p{Cc}\p{Zl}\p{Zp}]/u, "a line break or another control character"],
  [/[^\S \t]/, "an unusual space"],
  [/(?:^|@)[^@]{300}/, "a name of more than 300 characters"],
  [/<[^<>(]*\(/, "a comment between angle brackets"],
  [/\\/, "a backslash"],
  [/=\?/, "an encoded word"],
  // The parser also takes exponential time over nested comments.
  [/\([^()]*(?:[(<>",;:]|$)/, "punctuation in a comment"],
];

/**
 * Every address that a mailer would send to for a To, Cc or Bcc field, in lower case.
 * Throws where two mailers might send to different addresses.
 */
export function addressesIn(field: string): string[] {
  if (field.length > MOST_CHARACTERS) throw new Error(`the addresses are longer than ${MOST_CHARACTERS} characters`);
  const list = field.replace(/^ +|(?<! ) +$/g, "").replace(/,$/, "");
  const bare = list === "" ? [] : list.split(/(?<! ) *, */);
  if (bare.every((each) => PLAIN_ADDRESS.test(each))) return bare.map((each) => each.toLowerCase());
  if (list.length > MOST_PARSED) throw new Error(`addresses with names are longer than ${MOST_PARSED} characters`);

  // Some mailers turn a character such as the wide at sign into its plain form.
  const normalised = list.normalize("NFKC");
  const unclear = UNCLEAR.find(([pattern]) => pattern.test(list) || pattern.test(normalised));
  if (unclear) throw new Error(`the addresses hold ${unclear[1]}`);

  const entries = emailAddresses.parseAddressList(list);
  if (!entries) throw new Error("this is not a list of mail addresses with commas between them");
  const mailboxes = entries.flatMap((entry) => (entry.type === "group" ? entry.addresses : [entry]));
  if (!mailboxes.every(isPlain)) throw new Error("an address is not of the plain form name@example.com");

  // A lenient mailer takes anything with an at sign for an address, even in a name or a comment.
  const repeats = mailboxes.filter(({ name, address }) => name?.toLowerCase() === address.toLowerCase());
  if (normalised.split("@").length - 1 !== mailboxes.length + repeats.length) {
    throw new Error("a name, comment or route holds another address");
  }
  return mailboxes.map(({ address }) => address.toLowerCase());
}

/** The parser drops quotes, spaces and comments inside an address, which other parsers keep or stop at. */
function isPlain({ address, name, parts }: emailAddresses.ParsedMailbox): boolean {
  return PLAIN_ADDRESS.test(address) && parts.address.tokens.includes(address) && !/[<>]/.test(name ?? "");
}
