import { expect, test } from "vitest";
import { testWorld } from "../../../../test/support/world.ts";
import { loadPolicy } from "../../../core/config/policy-loader.ts";
import { idleRules } from "./idle-rules.ts";

async function warningsOn(text) {
  const files = { "private/a": "", "deep/Keys/b.crt": "", "env/bin": "", "test/fixtures/x": "", "README.md": "" };
  const world = testWorld({ policy: `extends: [coding]\n${text}`, files });
  return idleRules(await loadPolicy({ policy: world.policy, cwd: world.project, env: world.env }), world.env, 1000);
}

test.each([
  [
    "allow: { read: [.env.test] }",
    /^allow.read .env.test \(ambit.yaml:2\) can never.*`exempt: { read: \[.env.test\] }`/,
  ],
  ["allow: { read: [~/.ssh/*.pub] }", /can never apply.*exempt/],
  ["allow: { shell: [git push origin] }", /can never apply: ask.shell.*exempt: { shell: \[git push origin\] }/],
  ["allow: { write: [.git/hooks] }", /No policy can lift that/],
  ["allow: { network: [a.example.com] }\ndeny: { network: ['*.example.com'] }", /can never apply.*`except`/],
  ["allow: { tool: [db/drop] }\ndeny: { tool: [drop] }", /can never apply/],
  ["allow: { tool: [{ match: pay, when: input.n > 9 && input.n < 5 }] }", /never true/],
  ["deny: { tool: [{ match: pay, when: input.to == 'a' && input.to == 'b' }] }", /never true/],
  ["allow: { tool: [pay, { match: pay, when: input.n < 5 }] }", /adds nothing.*needs the condition/],
  ["allow: { tool: [{ match: pay, when: input.n < 5 }] }\nask: { tool: [pay] }", /can never apply/],
  [
    "allow: { tool: [{ match: pay, when: input.n < 5 }] }\ndeny: { tool: [{ match: pay, when: input.n < 9 }] }",
    /can never apply.*stopped by deny.tool pay/,
  ],
  ["exempt: { read: [README.md] }", /^exempt.read README.md \(ambit.yaml:2\) lifts nothing/],
  ["exempt: { read: [.evn.test] }", /lifts nothing/],
  ["exempt: { read: [.env.example] }", /lifts nothing/],
  ["exempt: { network: [example.com] }", /lifts nothing/],
  ["exempt: { spawn: [git push] }", /name it under exempt.shell/],
  ["exempt: { write: [ambit.yaml] }", /lifts nothing.*No policy can lift that/],
  ["exempt: { read: [private/a] }\ndeny: { read: [private] }", /lifts nothing.*`except`/],
  ...["Private", "private.", ".private", "ｐｒｉｖａｔｅ"].map((name) => [
    `deny: { read: [${name}] }`,
    /misses private,/,
  ]),
  ["ask: { write: ['**/keys/*.CRT'] }", /misses deep\/Keys\/b.crt/],
  ["deny: { spawn: [Git push] }", /misses git push/],
  ["deny: { spawn: [git ｐush] }", /misses git push/],
  ["deny: { tool: [Drop] }\nallow: { tool: [drop] }", /misses drop/],
])("%j is warned of", async (text, warning) => {
  expect(await warningsOn(text)).toEqual([expect.stringMatching(warning)]);
});

test.each([
  "",
  "allow: { read: [.env.test] }\nexempt: { read: [.env.test] }",
  "allow: { read: [private] }\ndeny: { read: { match: private, except: private/a } }",
  "allow: { tool: [pay] }\ndeny: { tool: [{ match: pay, when: input.n > 9 }] }",
  "allow: { tool: ['*', { match: pay, when: input.n < 9 }] }\nask: { tool: [{ match: pay, when: input.n > 5 }] }",
  "allow: { read: [~/.aws] }\nexempt: { read: [~/.aws/config] }",
  "allow: { read: ['{a,.env}', test], write: [.husky], shell: [git] }",
  "exempt: { read: [test/fixtures, 'test/*'], shell: [git push origin] }",
  "deny: { read: [private, Private, absent, .env], spawn: [git, absent], network: [EXAMPLE.com.] }",
])("%j is not", async (text) => {
  expect(await warningsOn(text)).toEqual([]);
});
