import { utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { SECRET, testWorld } from "../../../../test/support/world.ts";
import { loadPolicy } from "../../config/policy-loader.ts";
import { knownSecrets } from "../known.ts";
import { DotenvFiles } from "./files.ts";

const TOKEN = "xK3v9QpLm2Zr8TtB";

async function dotenvWorld({ secrets = {}, ...options } = {}) {
  const world = testWorld(options);
  const load = () => loadPolicy({ policy: { extends: "coding", secrets }, cwd: world.project, env: world.env });
  const policy = await load();
  const shownBy = (own, name) =>
    DotenvFiles.of(own, world.state)
      .shown(world.path(name))
      .content.toString()
      .replace(/ambit-stand-in-\w{32}/g, "…");
  return {
    ...world,
    shown: (name = ".env") => shownBy(policy, name),
    shownAfresh: async (name = ".env") => shownBy(await load(), name),
    known: () => knownSecrets({ policy, env: world.env }).secrets,
  };
}

test("what is surely plain stays as it is written", async () => {
  const text = [
    "\ufeffPORT=3000\r",
    "export DEBUG=true",
    "NODE_ENV = 'development'",
    'LOG_LEVEL="info"',
    "TOKEN_TTL=15m",
    "MAX_BYTES=1073741824",
    "OTP_LENGTH=6",
    "REQUIRE_OTP=1",
    "SOCIAL_LOGIN=enabled",
    "LOGIN_URL=https://app.example.test/login",
    "REDIRECT_AFTER_LOGIN=/home",
    "WEBHOOK_PATH=/hooks/pay",
    "WEBHOOK_URL=http://localhost:3000/hooks/pay",
    "SEED=42",
    "API_KEY=",
    "",
    `VITE_KEY=${TOKEN}`,
    'NEXT_PUBLIC_MOTTO="two\nlines, voilà # here"',
    "VITE_COLOR=#fff",
    "VITE_WORD=voilà",
    "API=https://api.example.test/v1/graphql?limit=10",
    "ORIGINS=http://localhost:3000,http://localhost:5173",
    "DB_HOST=db.internal",
    "DB_FILE=file:./dev.db",
    "AWS_REGION=eu-west-1",
    "SELF=http://${DB_HOST}:${PORT:-80}/api",
    "USERS=${API}/users",
    "DB=postgres://${USER}:${API_KEY}@db:5432/app_dev?sslmode=require",
    "OTHER_KEY=$API_KEY",
  ].join("\n");
  const world = await dotenvWorld({ files: { ".env": text } });
  expect(world.shown()).toBe(text);
  expect(world.known()).toEqual([]);
});

test.each([
  ["A=hunter", "A=…"],
  ["A=4111111111111111", "A=…"],
  ["DB_PASSWORD=1234", "DB_PASSWORD=…"],
  ["DB_PASSWORD=test", "DB_PASSWORD=…"],
  ["OTP=123456", "OTP=…"],
  ["DB_LOGIN=123456", "DB_LOGIN=…"],
  ["CARD_CVV=123", "CARD_CVV=…"],
  ["PIN_2=1234", "PIN_2=…"],
  ["DB_PASSWORD_PROD=1234", "DB_PASSWORD_PROD=…"],
  ["CHAT_WEBHOOK_URL=https://chat.test/api/blue/otter?id=7", "CHAT_WEBHOOK_URL=https://chat.test/api/…/…?id=…"],
  ["A=https://hooks.chat.test/services/otter", "A=https://hooks.chat.test/services/…"],
  ["A=https://chat.test/webhook/otter", "A=https://chat.test/webhook/…"],
  ["A=$ecret", "A=…"],
  [`A=\${B:-${TOKEN}}`, "A=…"],
  [`A=\${B}${TOKEN}`, "A=…"],
  [`A=/${TOKEN}`, "A=…"],
  ["A=12#pass", "A=…"],
  [`export A='${TOKEN}' # was ${SECRET}\r\n`, "export A='…' #\r\n"],
  [`# OLD=${TOKEN}\nPORT=1 # ${TOKEN}\n${TOKEN}\n`, "#\nPORT=1 #\n#\n"],
  [`A="-----BEGIN\n${TOKEN}\nB=1\n-----END"\nC=2`, 'A="…"\nC=2'],
  [`A=-----BEGIN\n${TOKEN}==\n${TOKEN}=\n-----END`, "A=…\n#\n#\n#"],
  [`VITE_A=1 B=${TOKEN}`, "VITE_A=…"],
  [`VITE_A="open\nB=${TOKEN}"`, 'VITE_A="…"'],
  [`A=postgres://postgres:${TOKEN}@db:5432/app`, "A=postgres://postgres:…@db:5432/app"],
  [`A=https://${TOKEN}@git.example.test/app.git`, "A=https://…@git.example.test/app.git"],
  ["A=redis://:1234@cache", "A=redis://:…@cache"],
  ["A=postgres://me:12/34@db/app", "A=…"],
  [`A=https://example.test/hooks/${TOKEN}`, "A=https://example.test/hooks/…"],
  [`A=https://example.test/?page=2&key=77&${TOKEN}`, "A=https://example.test/?page=2&key=…&…"],
])("%j is shown as %j", async (text, shown) => {
  expect((await dotenvWorld({ files: { ".env": text } })).shown()).toBe(shown);
});

test("the policy gives a value plain, or to its hosts, and nested files are found as they appear", async () => {
  const world = await dotenvWorld({
    secrets: { DB: "plain", API: { hosts: ["api.example.test"] } },
    files: { ".env": `DB=mysql://root:p%40ss@db/app\nAPI="a\\nb"\n`, ".env.example": `OPEN=${TOKEN}` },
  });
  expect(world.shown()).toBe('DB=mysql://root:p%40ss@db/app\nAPI="…"\n');
  world.write("apps/web/.dev.vars", `KEY=${SECRET}`);
  const standIn = expect.stringMatching(/^ambit-stand-in-/);
  expect(world.known()).toEqual([
    { name: "DB", value: "p@ss", hosts: [] },
    { name: "DB", value: "p%40ss", hosts: [] },
    { name: "API", value: "a\nb", hosts: ["api.example.test"], standIn },
    { name: "KEY", value: SECRET, hosts: [], standIn },
  ]);
});

test("a template opens its own values, and a later one cannot test a guess", async () => {
  const world = await dotenvWorld({ files: { ".env.example": "NAME=shop\nWORD=guess\n" }, git: true });
  world.write(".env", "NAME=shop\nWORD=hunter\n");
  utimesSync(world.path(".env"), 1, 1);
  world.write(".env.example", "WORD=hunter\n");
  expect(world.shown()).toBe("NAME=shop\nWORD=…\n");
  world.git("commit", "-am", "guess");
  expect(await world.shownAfresh()).toBe("NAME=shop\nWORD=…\n");
});

test("a template that is not committed counts if it is older than the file", async () => {
  const world = await dotenvWorld({ files: { ".env.sample": "NAME=shop", ".env.local": "NAME=shop" } });
  expect(world.shown(".env.local")).toBe("NAME=shop");
});

test("a project's .npmrc keeps its settings, and its token is for its registry alone", async () => {
  const npmrc = (token) => `save-exact=true\n//npm.example.test:8443/team/:_authToken=${token}\n`;
  const world = await dotenvWorld({ files: { ".npmrc": `${npmrc(TOKEN)}; ${SECRET}`, "a/.npmrc": npmrc("${T}") } });
  expect(world.shown(".npmrc")).toBe(npmrc("…"));
  expect(world.known()).toMatchObject([{ value: TOKEN, hosts: ["npm.example.test:8443"], methods: ["GET", "HEAD"] }]);
});

test.each([
  ["//a.test/:_authToken=/k3v9 ; mine", "//a.test/:_authToken=…", ["/k3v9"]],
  [
    "//a.test/:_authToken=${HOME}\n//b.test/:_authToken=k3v9",
    "//a.test/:_authToken=${HOME}\n//b.test/:_authToken=…",
    ["k3v9"],
  ],
  ["registry=https://me:k3v9@a.test/", "registry=https://me:…@a.test/", ["k3v9"]],
  ["fund=false\nmirror=ftp://me:k3v9@a.test/", "fund=false", []],
])("the .npmrc %j is shown as %j", async (text, shown, values) => {
  const world = await dotenvWorld({ files: { ".npmrc": text } });
  expect([world.shown(".npmrc"), world.known().map(({ value }) => value)]).toEqual([shown, values]);
});
