import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { redact, redactWords } from "./redact.ts";

// Built at run time, so that no scanner takes this file for a leak.
const S = ["Zx9", "decoy", "Qw71Lm20Pp"].join("");

describe("redact", () => {
  it.each([
    `git clone https://me:${S}@example.com/repo.git`,
    `git clone https://${S}@example.com/repo.git`,
    `psql postgres://app:${S}@db:5432/app`,
    `redis://:${S}@cache`,
    `https://example.com/v1?page=2&access_token=${S}&sort=new`,
    `https://example.com/v1?key=${S}#top`,
    `https://example.com/f?X-Amz-Signature=${S}&x=1`,
    `curl https://hooks.slack.com/services/${S}`,
    `curl -H "Authorization: Bearer ${S}" https://example.com`,
    `curl -H 'authorization: ${S}' https://example.com`,
    `curl -H X-Api-Key:${S} https://example.com`,
    `curl -H "Cookie: ${S}" https://example.com`,
    `curl -sSu me:${S} https://example.com`,
    `curl --user 'me:${S}' https://example.com`,
    `curl -d '{"password": "${S}", "name": "me"}' https://example.com`,
    `curl -d "{\\"apiKey\\":\\"${S}\\"}" https://example.com`,
    `AWS_SECRET_ACCESS_KEY=${S} aws s3 ls`,
    `export GITHUB_TOKEN="${S}"; gh pr list`,
    `PGPASSWORD='${S}' psql && ls`,
    `npm config set //registry.example.com/:_authToken ${S}`,
    `aws configure set aws_secret_access_key ${S}`,
    `deploy --api-key ${S} --region eu`,
    `deploy --password=${S}`,
    `mysql -u root -p${S} app`,
    `sshpass -p ${S} ssh host`,
    `docker login -u me -p ${S} example.com`,
    `redis-cli -h cache -a ${S} ping`,
    `cat > c.yaml <<E\ndb:\n  password: ${S}\nE`,
    `echo 'pass: ${S}' > c.yaml`,
    `cat > c.yaml <<E\ndb:\n  pass: ${S}\nE`,
    `node -e 'connect({ user: "me", pass: "${S}" })'`,
    `echo pass: ${S}`,
    `psql -c "CREATE USER app WITH PASSWORD '${S}'"`,
    `psql -c 'ALTER ROLE app PASSWORD '\\''${S}'\\'''`,
    `mysql -e "CREATE USER app IDENTIFIED BY '${S}';"`,
    `echo ${S} | docker login -u me --password-stdin example.com`,
    `printf '%s' "${S}" | helm registry login --password-stdin`,
    `echo -n '${S}' | gh auth login --with-token`,
    `docker login --password-stdin <<< ${S}`,
    `echo ${S} | sudo -S true`,
  ])("hides the secret in %s, and nothing else", (text) => {
    expect(redact(text)).toBe(text.replace(S, "[redacted]"));
  });

  it.each(["ghp_", "github_pat_", "sk-ant-", "xoxb-", "AKIA", "glpat-", "npm_", "eyJ"])("knows %s tokens", (prefix) => {
    expect(redact(`echo ${prefix}${S} | login`)).toBe("echo [redacted] | login");
  });

  it("hides a whole quoted value, all cookies and a private key", () => {
    expect(redact(`PASSWORD="two words" run`)).toBe(`PASSWORD="[redacted]" run`);
    expect(redact(`-H 'Cookie: a=${S}; b=${S}' x`)).toBe("-H 'Cookie: [redacted]' x");
    const [begin, end] = ["BEGIN", "END"].map((word) => `-----${word} RSA PRIVATE KEY-----`);
    expect(redact(`${begin}\n${S}\n${S}==\n${end}`)).toBe(`${begin}[redacted]${end}`);
  });

  it.each([
    "git clone ssh://git@example.com/repo.git",
    "npm install @scope/pkg@1.2.3 https://example.com/@scope/pkg",
    "grep -rn token src/tokenizer.ts src/auth.ts:12",
    "run --max_tokens=100 --author=me --bypass=1",
    "docker run -u 1000:1000 -p 80:80 image",
    "docker login --password-stdin example.com",
    "git push -u origin main && mkdir -p a/b",
    "cat /home/me/task-list-for-next-week.md",
    'curl -H "Authorization: Bearer $TOKEN" https://me:$PW@example.com',
    "deny read **/.env* (ambit.yaml:7)",
    "python -c \"Field(primary_key=True); print('PASS: it works')\"",
    "Holds secrets: ask the owner",
    "echo 'pass: 12'; echo second pass: sort the rows",
    "grep -c 'password' 'notes.txt'",
    "echo $TOKEN | docker login --password-stdin",
    "echo ready; cat token | docker login --password-stdin",
  ])("leaves %s as it is", (text) => {
    expect(redact(text)).toBe(text);
  });

  it.each([
    "TOKEN=$(rm -rf src)",
    'TOKEN="x$(rm -rf src)"',
    "TOKEN=x;rm -rf src",
    "TOKEN=`rm -rf src`",
    "echo Authorization: x && rm -rf src",
    `echo "token='"; rm -rf src; echo "'"`,
    `echo 'token="'; rm -rf src; echo '"'`,
    "echo 'token='; rm -rf src; echo ''",
    "echo -----BEGIN PRIVATE KEY-----\nrm -rf src",
  ])("does not hide the command in %s", (text) => {
    expect(redact(text)).toContain("rm -rf src");
  });

  it("hides a secret that only the word before it marks", () => {
    const words = ["deploy", "--token", "two words", "-u", `me:${S}`, `KEY_PASSWORD=${S}`, "it's plain"];
    expect(redactWords(words)).toEqual([
      ...["deploy", "--token", "[redacted]", "-u", "[redacted]", "KEY_PASSWORD=[redacted]", "it's plain"],
    ]);
  });

  it("finds a secret whatever stands around it", () => {
    const noise = fc.string({ unit: fc.constantFrom(..."abc -=:/@\n0.".split("")) });
    fc.assert(
      fc.property(noise, noise, (before, after) => !redact(`${before}\nAPI_TOKEN=${S}\n${after}`).includes(S)),
      { seed: 1 },
    );
  });

  // Quadratic time would take hours here, far past the test's limit.
  it.each([
    "echo a",
    "pass: ",
    "password '",
    "://",
    "://a:",
    "token",
    "token='",
    "-",
    " -u",
    "-token",
    "login ",
    "eyJ",
    "sk-a",
    "x-",
    ",",
    "cookie:a; ",
  ])("gets through a megabyte of %j", (unit) => {
    expect(redact(`key @ -u --with-token ${unit.repeat(2 ** 20 / unit.length)}\n token=${S}`)).not.toContain(S);
  });
});
