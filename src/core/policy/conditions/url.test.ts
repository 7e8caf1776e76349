import { expect, test } from "vitest";
import { hostOf } from "./url.ts";

test.each([
  ["https://example.com", "example.com"],
  ["HTTP://Docs.Example.COM.:8080/a b?to=x@y.test#z", "docs.example.com"],
  ["https://other.test?example.com", "other.test"],
  ["https://other.test#@example.com", "other.test"],
  ["wss://bücher.example/", "xn--bcher-kva.example"],
  ["http://127.0.0.1:3000", "127.0.0.1"],
  ["http://[0:0:0:0:0:0:0:1]/", "[::1]"],
])("the host of %s is %s", (url, host) => {
  expect(hostOf(url)).toBe(host);
});

test.each([
  ["example.com/page", "must start with"],
  ["//example.com", "must start with"],
  ["https:example.com", "must start with"],
  [" https://example.com", "must start with"],
  ["file://example.com/notes", "must start with"],
  ["https:///example.com", "no plain host"],
  ["https://example.com@other.test", "user name"],
  ["https://example.com\\@other.test", "user name"],
  ["https://example.com\\.other.test", "no plain host"],
  ["https://example.com;.other.test", "no plain host"],
  ["https://other.test%2f.example.com", "no plain host"],
  ["https://other.test .example.com", "no plain host"],
  ["https://example。com", "no plain host"],
  ["https://example.com:99999", "no plain host"],
  ["https://.example.com", "no plain host"],
  ["https://other.test\t.example.com", "control character"],
  ["https://example.com/\r\nHost: other.test", "control character"],
  ["https://ｅxample.com", "write example.com"],
  ["https://straße.example", "write xn--"],
  ["http://0x7f.1", "write 127.0.0.1"],
  ["http://010.0.0.1", "write 8.0.0.1"],
])("%j is refused", (url, reason) => {
  expect(() => hostOf(url)).toThrow(reason);
});
