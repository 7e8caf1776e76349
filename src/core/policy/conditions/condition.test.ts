import { Environment } from "@marcbachmann/cel-js";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { LimitError } from "../../model/errors.ts";
import { parsePolicy } from "../parse.ts";
import { CallList, MOST_CALLS, MOST_CHARACTERS } from "./call-list.ts";
import { Condition } from "./condition.ts";
import { Facts } from "./facts.ts";
import { mistakeInCondition } from "./mistakes.ts";
import { celValue } from "./values.ts";

function outcome(source, input = {}, calls = [], context = {}) {
  expect(mistakeInCondition(source)).toBeUndefined();
  const list = calls instanceof CallList ? calls : CallList.of(calls);
  const unmet = new Condition(source).unmetBy(new Facts(input, context, list));
  return unmet ? (unmet.error ? "fails" : false) : true;
}

test.each([
  ["input.n <= 100", { n: 100 }, true],
  ["input.n <= 100", { n: 100.01 }, false],
  ["input.n <= 100", { n: "5" }, "fails"],
  ["input.n <= 100", { n: [5] }, "fails"],
  ["input.n <= 100", { n: null }, "fails"],
  ["input.n <= 100", {}, "fails"],
  ["input.n <= 100", undefined, "fails"],
  ["input.n <= 100", Object.create({ n: 5 }), "fails"],
  ["input.n <= 100", { n: { valueOf: () => 5 } }, "fails"],
  ["input.n <= 100", { n: 5n }, true],
  ["input.n > 100", { n: Number.NaN }, "fails"],
  ["input.n > 100", { n: -Infinity }, "fails"],
  ["input.n * 0 / 0 > 1", { n: 1 }, "fails"],
  ["input.n == 1 && input.constructor == 2", { n: 1, constructor: 2 }, true],
  ["has(input.toString) || has(input.gone)", { gone: undefined }, false],
  ["input.n * 2 + 1 == 6 && input.n % 1 != 0 && 1 - input.n < 0", { n: 2.5 }, true],
  ["input.missing > 1 && input.n > 1", { n: 0 }, false],
  ["input.n", { n: 1 }, "fails"],
  ['input.?mode.orValue("dry") == "dry"', {}, true],
  ['timestamp(input.at) < timestamp("2030-01-01T00:00:00Z")', { at: new Date(0) }, true],
  ["sum(input.parts) <= 100 && input.parts.sum() == 100", { parts: [33.33, 33.33, 33.34] }, true],
  ["sum(input.parts) <= 0.3", { parts: [0.1, 0.2] }, true],
  ["sum(input.parts) <= 100", { parts: [1, "500"] }, "fails"],
  ["sum(input.parts) == 0", { parts: [] }, true],
  ['addresses(input.to).all(a, a.endsWith("@ourco.test"))', { to: "Ann <A@OurCo.test>, b@ourco.test" }, true],
  ['addresses(input.to).all(a, a.endsWith("@ourco.test"))', { to: "a@evil.test,b@ourco.test" }, false],
  ['addresses(input.to).all(a, a.endsWith("@ourco.test"))', { to: ["b@ourco.test", "a@evil.test"] }, false],
  ['addresses(input.to).all(a, a.endsWith("@ourco.test"))', { to: [{ address: "a@evil.test" }] }, "fails"],
  ["size(addresses(input.cc)) == 0", { cc: null }, true],
  ['host(input.url) == "ourco.test"', { url: "https://OURCO.test:8443/a" }, true],
  ['host(input.url) == "ourco.test"', { url: "https://ourco.test@evil.test/" }, "fails"],
  ["readsOnly(input.q)", { q: "select 1" }, true],
  ['readsOnly(input.q, "postgres")', { q: "select 1; drop table a" }, false],
  ['input.id.matches("^A[0-9]+$")', { id: "A12" }, true],
  ['input.id.matches("^A[0-9]+$")', { id: "A12\nrest" }, false],
  ['input.id.matches("(?i)^a")', { id: "A12" }, true],
  ['input.id.matches("^(a+)+$")', { id: `${"a".repeat(1_000_000)}!` }, false],
  ['input.url == "a://b && c" // the only one\n && input.n > 1', { url: "a://b && c", n: 1 }, false],
  ["cel.bind(n, input.n, n > 1 && n < 3)", { n: 2 }, true],
])("%s (%#)", (source, input, expected) => expect(outcome(source, input)).toBe(expected));

test("it names the part that does not hold, with its brackets", () => {
  const condition = new Condition("input.a > 0 && ((input.a + 1) * 2 < 10 && input.b)");
  const unmet = (input) => condition.unmetBy(new Facts(input, {}, new CallList()));
  expect(unmet({ a: 7 })).toEqual({ part: "(input.a + 1) * 2 < 10" });
  expect(unmet({ a: 1 })).toEqual({ part: "input.b", error: "No such key: b" });
});

test.each([
  ["input.amount < 9", { amount: 1, Amount: 500 }],
  ["!has(input.cc)", { CC: "a" }],
  ['!("bcc" in input)', { Bcc: "a" }],
  ['input["a"].?size.orValue(0) < 9', { a: { "\u017fize": 500 } }],
  ["input.items.filter(i, true).all(j, j.n < 9)", { items: [{ n: 1 }, { n: 1, N: 500 }] }],
  ["cel.bind(o, input.order, o.n < 9)", { order: { n: 1, N: 500 } }],
])("%s refuses a key that a tool could take for the one that it reads", (source, input) => {
  expect(() => outcome(source, input)).toThrow(/where a condition reads/);
  expect(outcome("input.n == 1 && input.N == 2", { n: 1, N: 2, other: { N: 3, n: 4 } })).toBe(true);
});

describe("input that would take long is refused", () => {
  const many = (count) => Array.from({ length: count }, (_, index) => index);
  const long = "a".repeat(2_000_000);
  test.each([
    ["input.a.all(x, input.a.exists(y, x == y))", { a: many(20_000) }],
    ["input.a.all(x, x in input.a)", { a: many(20_000) }],
    ["input.a.all(x, input.a == input.b)", { a: many(20_000), b: many(20_000) }],
    ["input.a.all(x, input.b.all(y, size(y) > 0))", { a: many(20_000), b: [long] }],
    ["input.a.exists(x, input.a.exists(y, y < 0)) || true", { a: many(20_000) }],
    ["input.text.contains(input.part)", { text: long, part: `${"a".repeat(9000)}b${"a".repeat(9000)}` }],
    ['duration(input.text) < duration("1h")', { text: "1".repeat(50_000) }],
    ["input.a.exists(x, readsOnly(x))", { a: many(20_000).map(() => "drop") }],
    ["has(input.a)", { a: many(200).reduce((inner) => [inner], []) }],
    [
      many(40)
        .reduce((body) => `cel.bind(a, a + a, ${body})`, "size(a) > 0")
        .replace("a + a", "[1]"),
      {},
    ],
  ])("case %#", (source, input) => expect(() => outcome(source, input)).toThrow(LimitError));

  test("and large input that takes no such time is judged", () => {
    expect(outcome("input.a.all(x, x >= 0 && x in context.all)", { a: many(200) }, [], { all: many(5000) })).toBe(true);
    expect(outcome("input.a.all(x, x >= 0)", { a: many(100_000) })).toBe(true);
    expect(outcome('input.text.lowerAscii().contains("secret")', { text: long })).toBe(false);
  });
});

describe("earlier calls", () => {
  const usesOf = (source) =>
    new Condition(source).uses.map(({ tools, fields }) =>
      [tools ? [...tools].join() : "any", ...new Set(fields)].join(" "),
    );

  test.each([
    ["size(calls) < 5 && calls.size() > 0", ["any", "any"]],
    ['size(calls.filter(c, c.tool == "a")) < 5', ["a tool"]],
    ['calls.filter(c, "a" == c.tool).map(d, d.input.n).sum() < 5', ["a tool input"]],
    ['calls.exists(c, c.result.id == 1 && (c.tool == "a" || c.tool in ["b", "c"]))', ["a,b,c result tool"]],
    ['calls.all(c, c.tool != "a" || c.input.ok)', ["a tool input"]],
    ['calls.all(c, c.tool == "a")', ["any tool"]],
    ['calls.exists(c, c.tool == "a" || has(c.result))', ["any tool result"]],
    ['size(calls.map(c, c.tool == "a")) > 1', ["any tool"]],
    ['calls[size(calls) - 1].tool == "a"', ["any tool", "any"]],
    ['calls.exists(c, c["result"] == 1)', ["any input result"]],
  ])("%s needs %j", (source, uses) => expect(usesOf(source)).toEqual(uses));

  test("what was not kept refuses only the conditions that need it", () => {
    const calls = CallList.of([
      { tool: "page", result: "x".repeat(MOST_CHARACTERS) },
      { tool: "order", result: 1 },
    ]);
    expect(outcome('calls.exists(c, c.tool == "order" && c.result == 1)', {}, calls)).toBe(true);
    expect(outcome('calls.exists(c, c.tool == "page")', {}, calls)).toBe(true);
    expect(() => outcome('calls.exists(c, c.tool == "page" && has(c.result))', {}, calls)).toThrow(/8 MB at most/);
  });

  test("a count past the limit refuses", () => {
    const calls = new CallList();
    for (let made = 0; made < MOST_CALLS; made++) calls.add({ tool: "a", input: { lost: "unused" } });
    expect(outcome('size(calls.filter(c, c.tool == "a")) > 5', {}, calls)).toBe(true);
    calls.add({ tool: "b", input: { lost: "unused" } });
    expect(() => outcome('calls.exists(c, c.tool == "b")', {}, calls)).toThrow(/every earlier call of b/);
  });

  test("a tool that is sought without its server's name is not passed over", () => {
    const calls = [{ tool: "shop/refund" }];
    expect(() => outcome('!calls.exists(c, c.tool == "refund")', {}, calls)).toThrow(/"shop\/refund"/);
    expect(outcome('calls.exists(c, c.tool in ["refund", "shop/refund"])', {}, calls)).toBe(true);
  });
});

test("metering, splitting and selecting change no value", () => {
  const plain = new Environment({ unlistedVariablesAreDyn: true, enableOptionalTypes: true });
  const joined = (atom) =>
    fc.letrec((tie) => ({
      test: fc.oneof(
        { maxDepth: 3 },
        atom,
        tie("test").map((each) => `!(${each})`),
        fc
          .tuple(tie("test"), fc.constantFrom("&&", "||", "=="), tie("test"))
          .map(([a, op, b]) => `(${a}) ${op} (${b})`),
        fc.tuple(tie("test"), tie("test"), tie("test")).map(([a, b, c]) => `((${a}) ? (${b}) : ${c})`),
      ),
    })).test;
  const ofInput = [
    "input.n > 1",
    "-input.n < -1.0e0",
    'input.s.contains("a")',
    'input["s"] in ["a", r"b"]',
    '{"k": input.n}.k == 2',
    "input.?n.hasValue()",
  ];
  const ofCall = [
    'c.tool == "a"',
    'c.tool != "b"',
    'c.tool in ["a", "b"]',
    "c.input.n == input.n",
    "has(c.result)",
    "c.result > 1",
  ];
  const loop = fc
    .tuple(
      fc.constantFrom(
        "calls.exists(c, @)",
        "calls.all(c, @)",
        "calls.exists_one(c, @)",
        "size(calls.filter(c, @)) < 2",
        "size(calls.map(c, @)) < 2",
        "2 in calls.map(c, @, c.input.n)",
      ),
      joined(fc.constantFrom(...ofCall, ofInput[0])),
    )
    .map(([form, body]) => form.replace("@", body));
  const n = fc.constantFrom(1, 2, "a");
  const input = fc.record({ n, s: n }, { requiredKeys: [] });
  const call = fc.record(
    { tool: fc.constantFrom("a", "b", "c"), input, result: n },
    { requiredKeys: ["tool", "input"] },
  );
  fc.assert(
    fc.property(
      joined(fc.oneof(fc.constantFrom(...ofInput), loop)),
      input,
      fc.array(call, { maxLength: 4 }),
      (source, given, calls) => {
        let expected = "fails";
        try {
          expected = plain.evaluate(source, { input: celValue(given), calls: celValue(calls) });
        } catch {}
        expect(outcome(source, given, calls)).toBe(expected);
      },
    ),
    { seed: 17, numRuns: 600 },
  );
});

describe("a mistake is reported on loading, with its line", () => {
  const load = (rule) => () =>
    parsePolicy(`version: 1\nallow:\n  tool:\n    - match: refund\n      ${rule}\n`, "ambit.yaml");

  test.each([
    ["when: amount < 100", /no variable "amount".*input\.amount/],
    ["when: input.amount <", /at the end/],
    ["when: input.amount = 1", /operators are ==/],
    ["when: input.a and input.b", /operators are ==/],
    ["when: size(calls)", /true or false/],
    ["when: adresses(input.to) == []", /adresses/],
    ['when: calls.exists(c, c.name == "a")', /no "name"/],
    ['when: input.id.matches("(?<=a)b")', /RE2/],
    ["when: input.id.matches(input.pattern)", /written out/],
    ['when: readsOnly(input.q, "oracle")', /postgres/],
    ["when: input.all(input, true)", /cannot be the name/],
    ["when: >-\n        input.a > 0 // positive\n        && input.a <= 100", /looks like part of the condition/],
    ['when: input.to.endswith("a")', /Did you mean "?endsWith/],
    ["when: len(input.to) > 1", /size/],
    ['when: input.id.matches("^\\d+$")', /raw text/],
    ["when: input.a == “b”", /plain quotes/],
    ["when:", /cannot be empty/],
    ['when: !calls.exists(c, c.tool == "a")', /single quotes/],
    ['when: ! calls.exists(c, c.tool == "a")', /single quotes/],
    ["when: input.a ? true : false", /single quotes/],
    ['when: "a" in input.tags', /single quotes/],
  ])("%s", (rule, message) => {
    expect(load(rule)).toThrow(/^ambit\.yaml:5: /);
    expect(load(rule)).toThrow(message);
  });

  test.each(["refund(amount>100)", "refund(100)", "refund when amount", "refund[amount<=5]"])(
    "%s is no name of a tool",
    (name) => {
      expect(() => parsePolicy(`deny: { tool: ["${name}"] }`, "ambit.yaml")).toThrow(/:1: .*\{ match: refund, when:/);
    },
  );

  test.each([
    ["pay_bonuses", "[read_cv]", "pay_bonus"],
    ["readCv", "[read_cv]", "read_cv"],
    ["readCv", '[read_cv, "*"]', "read_cv"],
    ["pay_bonuses", "[pay_bonuses]", undefined],
    ["pay_bonuses", '["pay_*"]', undefined],
    ["set_user", "[get_user]", undefined],
    ["WebFetch", "[read_cv]", undefined],
  ])("a search for %s beside %s", (sought, granted, meant) => {
    const text = `allow: { tool: ${granted} }\nask:\n  tool:\n    - match: pay_bonus\n      when: calls.exists(c, c.tool == "${sought}")`;
    if (meant) expect(() => parsePolicy(text, "a.yaml")).toThrow(new RegExp(`^a.yaml:5: .*Did you mean "${meant}"`));
    else expect(() => parsePolicy(text, "a.yaml")).not.toThrow();
  });

  test("only tool rules have conditions, and a resource's address may hold anything", () => {
    expect(() => parsePolicy("allow: { read: [{ match: ., when: 'true' }] }", "ambit.yaml")).toThrow(
      /Unknown key "when"/,
    );
    expect(() => parsePolicy('allow: { tool: ["db/resource:db://t?id=*"] }', "ambit.yaml")).not.toThrow();
  });
});
