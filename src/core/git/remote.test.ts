import { expect, test } from "vitest";
import { parseRemote } from "./remote.ts";

test.each([
  ["git@Example.test:team/app.git", "git@Example.test:team/app.git", "example.test:22"],
  ["ssh://git@example.test:2222/srv/app", "ssh://git@example.test:2222/srv/app", "example.test:2222"],
  ["example.test.:app", "example.test.:app", "example.test:22"],
  ["ssh://example.test/~dev/app", "example.test:~dev/app", "example.test:22"],
  ["ssh://[2001:db8::1]:2222/app", "ssh://[2001:db8::1]:2222/app", "[2001:db8::1]:2222"],
  ["https://dev:password@example.test/a/../app.git", "https://example.test/app.git", "example.test:443"],
])("%s is shown as %s, at %s", (address, shown, endpoint) => {
  expect(parseRemote(address)).toMatchObject({ shown, endpoint });
});

test.each([
  "../app.git",
  "ext::sh -c id",
  "git://example.test/app",
  "-oProxyCommand=id:app",
  "example.test:-app",
  "example.test:app'; id '",
  "https://example.test/api/user?",
  "https://example.test/app.git/..%2fother.git",
  "https://example.test/app.git/..;/other.git",
])("%s gets no login", (address) => {
  expect(parseRemote(address)).toBeUndefined();
});

test("spellings of one repository share a key, and another account or repository does not", () => {
  const keys = ["git@h:/a.git", "ssh://git@h/a/", "root@h:/a.git", "git@h:/b.git"].map((each) => parseRemote(each).key);
  expect(keys.map((key) => key === keys[0])).toEqual([true, true, false, false]);
});
