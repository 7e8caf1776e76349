import fc from "fast-check";
import picomatch from "picomatch";
import { describe, expect, test } from "vitest";
import { PathRules } from "./path-rules.ts";

const rule = (verdict, pattern, except = []) => ({
  verdict,
  op: "read",
  match: pattern,
  patterns: [pattern],
  except,
  origin: "test",
  name: pattern,
});
const verdictOf = (rules, path, isFolder = false, ignoreCase = false) =>
  new PathRules(rules, ignoreCase).judge(path, isFolder, false, "deny").verdict;

/** The manual's sentences, one rule at a time, on another library's globs. */
function naiveVerdict(rules, path, isFolder) {
  const matches = (pattern, candidate) => picomatch(pattern, { dot: true })(candidate);
  const selfAndAbove = path
    .split("/")
    .slice(1)
    .map((_name, index, names) => `/${names.slice(0, index + 1).join("/")}`);
  const covers = (pattern, givesRights) => {
    const base = pattern.replace(/(\/\*\*)+$/, "");
    const isNarrow = givesRights && /[*?[]/.test(pattern);
    if (isNarrow && base === pattern) return !isFolder && matches(pattern, path);
    return selfAndAbove.some((each) => matches(base, each) && (!isNarrow || each !== path || isFolder));
  };
  const holds = ({ verdict, patterns, except }) =>
    covers(patterns[0], verdict === "allow") && !except.some((pattern) => covers(pattern, verdict !== "allow"));
  return (
    ["deny", "ask", "allow"].find((verdict) => rules.some((each) => each.verdict === verdict && holds(each))) ?? "deny"
  );
}

const names = fc.constantFrom("a", "ab", "b", "a.log", ".env", "b.a.log", "é");
const segments = fc.oneof(names, fc.constantFrom("*", "**", "*.log", "a*", "?", "[ab]", "*a*", "a*g", "[a-b]*.l?g"));
const below = (part) => fc.array(part, { minLength: 1, maxLength: 4 }).map((parts) => `/p/${parts.join("/")}`);
const ruleLists = fc.array(
  fc
    .tuple(
      fc.constantFrom("allow", "allow", "ask", "deny"),
      below(segments),
      fc.array(below(segments), { maxLength: 1 }),
    )
    .map((parts) => rule(...parts)),
  { maxLength: 8 },
);
const runs = { seed: 1, numRuns: 3000 };

describe("laws", () => {
  test("the index agrees with a naive reading of the rules", () => {
    fc.assert(
      fc.property(ruleLists, below(names), fc.boolean(), (rules, path, isFolder) => {
        // The first look-ups sift the patterns, and later ones use the whole index.
        const indexed = new PathRules(rules, false);
        const verdicts = Array.from({ length: 5 }, () => indexed.judge(path, isFolder, false, "deny").verdict);
        expect(verdicts).toEqual(Array(5).fill(naiveVerdict(rules, path, isFolder)));
      }),
      runs,
    );
  });

  test("earlier look-ups do not change an answer", () => {
    fc.assert(
      fc.property(ruleLists, fc.array(fc.tuple(below(names), fc.boolean()), { minLength: 12 }), (rules, entries) => {
        const indexed = new PathRules(rules, false);
        for (const [path, isFolder] of entries)
          expect(indexed.judge(path, isFolder, false, "deny").verdict).toBe(verdictOf(rules, path, isFolder));
      }),
      { ...runs, numRuns: 500 },
    );
  });

  test("the files of a folder that no rule singles out share one verdict", () => {
    let shared = 0;
    fc.assert(
      fc.property(ruleLists, below(names), names, fc.boolean(), (rules, folder, name, ignoreCase) => {
        const spelled = ignoreCase ? name.toUpperCase() : name;
        if (new PathRules(rules, ignoreCase).singlesOutIn(folder)(spelled)) return;
        shared++;
        expect(verdictOf(rules, `${folder}/${spelled}`, false, ignoreCase)).toBe(verdictOf(rules, `${folder}/zz`));
      }),
      runs,
    );
    expect(shared).toBeGreaterThan(300);
  });

  test("order never matters", () => {
    fc.assert(
      fc.property(
        ruleLists,
        below(names),
        (rules, path) => verdictOf(rules, path) === verdictOf(rules.toReversed(), path),
      ),
      runs,
    );
  });

  test("a ban on a path wins over any rules", () => {
    fc.assert(
      fc.property(ruleLists, below(names), (rules, path) => verdictOf([...rules, rule("deny", path)], path) === "deny"),
      runs,
    );
  });

  test("below a uniform folder, everything gets the folder's verdict", () => {
    let uniform = 0;
    fc.assert(
      fc.property(ruleLists, below(names), below(names), fc.boolean(), (rules, folder, more, isFolder) => {
        if (!new PathRules(rules, false).isUniformBelow(folder, "deny")) return;
        uniform++;
        expect(verdictOf(rules, folder + more.slice(2), isFolder)).toBe(verdictOf(rules, folder, true));
      }),
      runs,
    );
    expect(uniform).toBeGreaterThan(300);
  });
});

test("a folder named like a character class matches as it is written", () => {
  expect(verdictOf([rule("allow", "/p"), rule("deny", "/p/app/[id]")], "/p/app/[id]/page.tsx")).toBe("deny");
});

test.each([
  ["*.pem[~#]", "a.pem~"],
  ["[ab]x?", "bxy"],
  ["[id]*", "[id].tsx"],
  ["a\\*b*", "a*bc"],
  ["a[b*", "a[bc"],
  ["(a|b)+*", "(a|b)+c"],
  ["?", "\u{1f511}"],
])("%s singles out %s", (pattern, name) => {
  const rules = [rule("allow", "/p"), rule("deny", `/p/**/${pattern}`)];
  expect(verdictOf(rules, `/p/a/${name}`)).toBe("deny");
  expect(new PathRules(rules, false).singlesOutIn("/p/a")(name)).toBe(true);
});

test("a name with a line break does not slip past a wildcard", () => {
  expect(verdictOf([rule("allow", "/p"), rule("deny", "/p/*.key")], "/p/\na\n.key")).toBe("deny");
});

test("many wildcards in one name do not make matching slow", () => {
  expect(verdictOf([rule("allow", `/p/${"*a".repeat(30)}*b*`)], `/p/${"a".repeat(250)}`)).toBe("deny");
});

test("case and Unicode form count only where the disk tells them apart", () => {
  const rules = [rule("allow", "/p"), rule("deny", "/p/.env"), rule("deny", "/p/caf\u00e9")];
  const verdicts = (ignoreCase) =>
    ["/p/.ENV", "/p/cafe\u0301"].map((path) => verdictOf(rules, path, false, ignoreCase));
  expect(verdicts(true)).toEqual(["deny", "deny"]);
  expect(verdicts(false)).toEqual(["allow", "allow"]);
});
