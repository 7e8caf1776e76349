import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { makeWorld } from "../../../../test/support/world.ts";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import { isStricter } from "../../../core/model/decision.ts";
import { CallList } from "../../../core/policy/conditions/call-list.ts";
import { Facts } from "../../../core/policy/conditions/facts.ts";
import { diffPolicies } from "./diff.ts";

const world = makeWorld();
afterAll(world.remove);
const load = (policy) => loadPolicy({ policy, cwd: world.project, env: world.env, layersAbove: [] });
const diff = async (before, after) => diffPolicies(await load(before), await load(after));
const directions = async (before, after) =>
  [...new Set((await diff(before, after)).map(({ direction }) => direction))].sort().join();

const rule = (when) => (when ? { match: "refund", when } : "refund");
const allowing = (...conditions) => ({ allow: { tool: conditions.map(rule) } });
const banning = (when, verdict = "deny") => ({ ...allowing(""), [verdict]: { tool: [rule(when)] } });
const COUNT = 'size(calls.filter(c, c.tool == "refund"))';

test.each([
  [allowing("input.amount <= 100"), allowing("input.amount <= 100.5")],
  [allowing("input.amount < 100"), allowing("100 >= input.amount")],
  [allowing("input.amount <= 100"), allowing("")],
  [allowing(`${COUNT} < 5`), allowing(`${COUNT} < 6`)],
  [allowing("input.amount <= 100 && readsOnly(input.note)"), allowing("input.amount <= 100")],
  [allowing("input.amount <= 100"), allowing("input.amount <= 100 || context.isAdmin")],
  [allowing("input.amount <= 100"), allowing("input.amount <= 100", "context.isAdmin")],
  [allowing('input.currency == "EUR"'), allowing("input.currency in ['EUR', 'USD']")],
  [banning("input.amount > 100"), banning("input.amount > 200")],
  [banning("input.amount > 100"), banning("input.amount > 100", "ask")],
  [banning(""), banning("input.amount > 100")],
  [
    { ...allowing("input.amount < 9"), audit: {} },
    { ...allowing("input.amount < 9"), audit: { inputs: false } },
  ],
])("case %# is wider, and narrower when swapped", async (before, after) => {
  expect([await directions(before, after), await directions(after, before)]).toEqual(["wider", "narrower"]);
});

test.each([
  [allowing("input.a == 'x' && input.b > 1"), allowing('(input.b>1) // why\n && input.a == "x"')],
  [allowing(`${COUNT} < 5`), allowing(`${COUNT} <= 4`)],
  [allowing("input.amount <= 100"), banning("input.amount > 100")],
  [allowing("input.amount <= 100"), allowing("input.amount <= 100", "")],
])("case %# means the same", async (before, after) => {
  expect(await diff(before, after)).toEqual([]);
});

test("a change is shown with its parts and a case, and one that cannot be compared counts only as wider", async () => {
  const [before, after] = [100, 200].map((most) => allowing(`input.amount > 0 && input.amount <= ${most}`));
  expect(await diff(before, after)).toMatchObject([
    {
      conditions: { removed: ["allow when input.amount <= 100"], added: ["allow when input.amount <= 200"] },
      example: { target: "refund", when: "where input.amount is 200", before: "deny", after: "allow" },
    },
  ]);
  const ending = (domain) => allowing(`addresses(input.to).all(a, a.endsWith("${domain}"))`);
  expect(await diff(ending("@ourco.test"), ending("ourco.test"))).toMatchObject([
    { direction: "wider", what: expect.stringContaining("not known to allow less") },
  ]);
  const many = (last) => allowing([...Array(20).keys(), last].map((n) => `(input.a${n} || input.b${n})`).join("&&"));
  expect(await directions(many(20), many(21))).toBe("wider");
});

test("taking a grant's condition away with it frees a tool that needs no rule", async () => {
  const differences = await diff(allowing("input.amount <= 100"), {});
  expect(differences.map(({ direction }) => direction)).toEqual(["narrower", "wider"]);
  expect(differences[1].example.when).toContain("its effects are known");
});

test("no input that real conditions judge more loosely goes unreported", async () => {
  const tests = ["> 1", ">= 2", "< 2.5", "<= -1", "== 1", "!= 2", '== "x"', '!= "x"', "in [1, 'x']", "== null", ""];
  const term = fc.tuple(fc.constantFrom("input.a", "input.b"), fc.constantFrom(...tests)).map((each) => each.join(" "));
  const joined = (part) => fc.tuple(part, fc.constantFrom("&&", "||"), part).map((each) => `(${each.join(" ")})`);
  const negated = (part) =>
    fc.oneof(
      part,
      part.map((text) => `!(${text})`),
    );
  const condition = negated(fc.oneof(term, joined(negated(term))));
  const rules = fc.array(condition.map(rule), { maxLength: 1 });
  const policy = fc.record({
    allow: fc.record({ tool: fc.array(fc.oneof(condition, fc.constant("")).map(rule), { maxLength: 2 }) }),
    ask: fc.record({ tool: rules }),
    deny: fc.record({ tool: rules }),
  });
  const values = [undefined, null, true, false, "x", "y", -1, 0, 1, 1.5, 2, 3, [1]];
  const facts = values.flatMap((a) => values.map((b) => new Facts({ a, b }, {}, CallList.of([]))));
  const check = async (one, other, kept) => {
    const pair = [await load(one), await load({ ...one, [kept]: other[kept] })];
    const isLooser = (each) => isStricter(...pair.map((side) => side.tool("refund", each).verdict));
    if (facts.some(isLooser)) expect(diffPolicies(...pair).map(({ direction }) => direction)).toContain("wider");
  };
  await fc.assert(fc.asyncProperty(policy, policy, fc.constantFrom("allow", "ask", "deny"), check), {
    seed: 1,
    numRuns: 40,
  });
});
