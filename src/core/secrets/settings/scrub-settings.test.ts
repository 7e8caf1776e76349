import { describe, expect, test } from "vitest";
import { isOrdinaryVariable } from "../variables.ts";
import { scrubNetrc, scrubSettings } from "./scrub-settings.ts";

const TOKEN = "decoy-value";
const scrub = (text, more = {}) =>
  scrubSettings(text, { source: "file", variableOf: (name) => ({ T: TOKEN })[name], ...more });

describe("a credential in a package manager's settings", () => {
  test.each([
    ["npm", `@a:registry=https://r.test/npm/\n//r.test/npm/:_authToken=${TOKEN}\n`, "r.test"],
    ["npm, quoted", `//r.test:8080/:_authToken = "${TOKEN}"\n`, "r.test:8080"],
    ["npm, from a variable", "//r.test/:_authToken=$" + "{T}\n", "r.test"],
    ["npm, in base 64", `//r.test/:username=me\n//r.test/:_password=${btoa(TOKEN)}\n`, "r.test"],
    [
      "npm, for the default registry",
      `registry=https://r.test/\n@a:registry=https://o.test/\n_auth=${TOKEN}\n`,
      "r.test",
    ],
    ["Yarn 1", `registry "https://r.test"\n"//r.test/:_authToken" "${TOKEN}"\n`, "r.test"],
    [
      "Yarn",
      `npmRegistryServer: "https://o.test"\nnpmScopes:\n  a:\n    npmRegistryServer: "https://r.test"\n    npmAuthToken: ${TOKEN}\n`,
      "r.test",
    ],
    [
      "Yarn, by registry",
      `npmRegistries:\n  "//r.test":\n    npmAuthToken: "${TOKEN}"\n  "//o.test":\n    npmAlwaysAuth: true\n`,
      "r.test",
    ],
    ["Bun", `[install.scopes]\na = { token = "${TOKEN}", url = "https://r.test/" }\nb = "https://o.test/"\n`, "r.test"],
    ["pip", `[global]\nindex-url = https://me:${TOKEN}@r.test/simple\n`, "r.test"],
    ["Go", `GOPROXY=https://${TOKEN}@r.test,direct\n`, "r.test"],
    [
      "Cargo",
      `[registries.o]\nindex = "sparse+https://o.test/"\n[registries.r]\nindex = "sparse+https://r.test/"\ntoken = "${TOKEN}"\n`,
      "r.test",
    ],
    [
      "Maven",
      `<settings><servers><server><id>r</id><password>${TOKEN}</password></server></servers><mirrors><mirror><id>o</id><url>https://o.test/</url></mirror><mirror><id>r</id><url>https://r.test/m2</url></mirror></mirrors></settings>`,
      "r.test",
    ],
    ["Gradle", `org.gradle.caching=true\nrepoPassword=${TOKEN}\n`, undefined],
    ["Bundler", `---\nBUNDLE_R__TEST: "${TOKEN}"\n`, undefined],
    ["git", `[github]\n\ttoken = ${TOKEN}\n`, undefined],
  ])("%s: gets a stand-in, for its own registry alone", (_name, original, host) => {
    for (const saved of [original, `\ufeff${original.replaceAll("\n", "\r\n")}`]) {
      const { text, secrets } = scrub(saved);
      expect(secrets).toMatchObject([{ value: TOKEN, hosts: host ? [host] : [], methods: ["GET", "HEAD"] }]);
      const [{ standIn }] = secrets;
      expect(text).toBe(original.replace(btoa(TOKEN), btoa(standIn)).replace(/decoy-value|\$\{T\}/, standIn));
    }
  });

  test("is gone from comments, stray lines and names that say nothing", () => {
    const key = "Zq3xV9mK2pL8wR5tY7uB";
    const { text } = scrub(`# old=${key}\n; //r.test/:_authToken=${key}\n${key}\nours=${key}\nfund=false # ${key}\n`);
    expect(text).toMatch(/^ours=ambit-stand-in-\w+\nfund=false\n$/);
  });

  test("in a .netrc is passed on for registries alone", () => {
    const { text, secrets } = scrubNetrc(
      `machine mail.test login a password other\nmachine r.test\n  login me\n  password ${TOKEN}\ndefault login x password y`,
      "f",
      ["r.test:8443"],
    );
    expect(text).toBe(`machine r.test login me password ${secrets[0].standIn}\n`);
    expect(secrets).toMatchObject([{ value: TOKEN, hosts: ["r.test:8443"] }]);
  });
});

test.each([
  "min-release-age=7\nignore-scripts=true\nprefix=~/.npm-global\nalways-auth=true\ninit-author-name=A Person\ncafile=/etc/ca.pem\n",
  "[global]\nrequire-hashes = true\nextra-index-url =\n    https://a.test/simple\n    https://b.test/simple\n",
  'exclude-newer = "2026-01-01T00:00:00Z"\nkeyring-provider = "subprocess"\n',
  "org.gradle.jvmargs=-Xmx2048m -XX:MaxMetaspaceSize=512m -XX:+HeapDumpOnOutOfMemoryError\n",
  "GOPRIVATE=git.r.test/*\nGOFLAGS=-mod=mod\nGONOPROXY=none\n",
  '[user]\n\temail = dev@example.test\n\tsigningkey = 3AA5C34371567BD2\n[url "git@r.test:"]\n\tinsteadOf = https://r.test/\n',
])("other settings apply whole: %j", (text) => expect(scrub(text)).toEqual({ text, secrets: [] }));

test("a proxy of the user's is left out, since the sandbox has its own", () => {
  expect(scrub("https-proxy=http://p.test:3128\nfund=false\n").text).toBe("fund=false\n");
});

test.each([
  ["PORT", "3000", true],
  ["DEBUG", "app:*,-app:noisy", true],
  ["AWS_REGION", "eu-west-1", true],
  ["DATABASE_URL", "postgres://localhost:5432/app_test", true],
  ["JAVA_OPTS", "-Xmx2048m -Dfile.encoding=UTF-8", true],
  ["TOKENIZERS_PARALLELISM", "false", true],
  ["GOOGLE_APPLICATION_CREDENTIALS", import.meta.filename, true],
  ["DATABASE_URL", "postgres://app:word@localhost/app", false],
  ["MYSQL", "app:word@tcp(localhost)/app", false],
  ["CONNECTION", "Server=db;Password=word", false],
  ["DB_PASS", "word", false],
  ["DB_LOGIN", "swordfish", false],
  ["ADMIN_TOTP", "123456", false],
  ["ACCESS_CODE_2", "4711", false],
  ["DEPLOY_HOOK", "https://ci.test/blue/otter", false],
  ["NOTIFY", "https://hooks.chat.test/blue/otter", false],
  ["LOGIN_URL", "https://app.test/login", true],
  ["COUNTRY_CODE", "US", true],
  ["PRE_COMMIT_HOOK", "lint", true],
  ["LOG_LEVEL", "debug", true],
  ["PGPASSWORD", "word", false],
  ["GH", "ghp_Zq3xV9mK2pL8wR5tY7uB", false],
  ["NOTIFY", "https://chat.test/services/T0A1B2C3D/Zq3xV9mK2pL8wR5t", false],
  ["TENANT", "123e4567-e89b-12d3-a456-426614174000", false],
])("%s=%s is ordinary: %s", (name, value, isOrdinary) => expect(isOrdinaryVariable(name, value)).toBe(isOrdinary));
