import { expect, test } from "vitest";
import { addressesIn } from "./mail.ts";

test.each([
  ["", []],
  ["Ann@Ourco.Test", ["ann@ourco.test"]],
  ["a@other.test,b@ourco.test", ["a@other.test", "b@ourco.test"]],
  [" o'neil+news@ourco.test , ", ["o'neil+news@ourco.test"]],
  ['"Doe, Jane (Sales)" <jane@ourco.test>, Zoë Q. Public <zoe@ourco.test>', ["jane@ourco.test", "zoe@ourco.test"]],
  ['"ann@ourco.test" <ann@ourco.test>', ["ann@ourco.test"]],
  ["ann@ourco.test (Ann at home)", ["ann@ourco.test"]],
  ["Team: a@ourco.test, B <b@other.test>;, c@ourco.test", ["a@ourco.test", "b@other.test", "c@ourco.test"]],
])("%j sends to %j", (field, addresses) => {
  expect(addressesIn(field)).toEqual(addresses);
});

test.each([
  ["a@ourco.test\r\nBcc: b@other.test", "line break"],
  ["a@ourco.test\u2028b", "line break"],
  ["=?utf-8?q?b=40other.test=2c?= <a@ourco.test>", "encoded word"],
  ['"a\\" <b>" <a@ourco.test>', "backslash"],
  ["a@ourco.test\ufeff", "unusual space"],
  ["<a@ourco.test()>", "between angle brackets"],
  [`${"a ".repeat(150)}<a@ourco.test>`, "more than 300"],
  ["a@ourco.test (x, root)", "in a comment"],
  [`a@ourco.test ${"(".repeat(200)}`, "in a comment"],
  ["a@ourco.test b@other.test", "not a list"],
  ["a@ourco.test; b@other.test", "not a list"],
  ["b@other.test <a@ourco.test>", "not a list"],
  ["b@other.test@ourco.test", "not a list"],
  ["root, a@ourco.test", "not a list"],
  ['"b@other.test"@ourco.test', "plain form"],
  ["b%other.test@ourco.test", "plain form"],
  ["other.test!b@ourco.test", "plain form"],
  ["-oQ@ourco.test", "plain form"],
  ["a@other.test(x).ourco.test", "plain form"],
  ["a@[127.0.0.1]", "plain form"],
  ["a@ourco.teſt", "plain form"],
  ["<@other.test:a@ourco.test>", "another address"],
  ['"b@other.test" <a@ourco.test>', "another address"],
  ["b＠other.test <a@ourco.test>", "another address"],
  ["a@ourco.test (b@other.test)", "another address"],
  ["A <a@ourco.test>,".repeat(300), "longer than 4000"],
  ["a@ourco.test,".repeat(10_000), "longer than 100000"],
])("case %#, which mailers may read differently, is refused", (field, reason) => {
  expect(() => addressesIn(field)).toThrow(reason);
});
