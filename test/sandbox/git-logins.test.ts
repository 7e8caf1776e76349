import { execFile, spawn } from "node:child_process";
import { chmodSync, existsSync } from "node:fs";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { openPipeline } from "../../src/core/gate/pipeline.ts";
import { Commands } from "../../src/core/run/commands.ts";
import { describeWith, hasProgram } from "../support/needs.ts";
import { SECRET, testWorld } from "../support/world.ts";
import { asUser, repositoriesIn, SSHD, testHttpBackend, testSshd } from "./git-servers.ts";
import { CODING, describeSupervised, testListener } from "./support.ts";

const COMMIT = `tree ${"a".repeat(40)}\nauthor A <a@b> 1 +0000\ncommitter A <a@b> 1 +0000\n\nsubject\n`;

/** Sends Ambit a request of its own making, as hostile code would, and prints the replies. */
const ASK = `const socket = require("net").connect(process.env.AMBIT_CALL + "/git-logins");
socket.write(process.argv[2] + "\\n");
socket.on("data", (text) => { process.stdout.write(text); if (/status|confined/.test(text)) socket.destroy(); });`;

const newWorld = (files = {}) => testWorld({ policy: CODING, git: true, files: { "ask.cjs": ASK, ...files } });

function writeProgram(world, name, text) {
  world.write(name, `#!/bin/sh\n${text}\n`);
  chmodSync(world.path(name), 0o755);
}

/** A guard whose person gives `answers` in turn, and then says no. */
async function guardIn(world, { rules = {}, env = {}, answers = [] } = {}) {
  const questions = [];
  const confirm = ({ reason }) => questions.push(reason) && (answers.shift() ?? false);
  const policy = { ...CODING, ...rules };
  const pipeline = await openPipeline({ policy, cwd: world.project, env: { ...world.env, ...env }, confirm });
  const commands = new Commands(pipeline);
  onTestFinished(() => commands.close().then(() => pipeline.close()));
  const shell = (text) => commands.shell(text);
  const script = (text) => {
    world.write("script.sh", text);
    return shell("bash script.sh");
  };
  const ok = async (text, run = shell) => {
    const { exitCode, stdout, stderr } = await run(text);
    expect(exitCode, stderr).toBe(0);
    return stdout;
  };
  const ask = async (request) => (await commands.spawn("node", ["ask.cjs", JSON.stringify(request)])).stdout;
  return { shell, script, ok, ask, questions };
}

/** Unguarded, and without blocking the servers in this process. */
const control = (world, text) => promisify(execFile)("bash", ["-ec", text], { cwd: world.project, env: world.env });

function signWithSsh(world, { key = "~/.ssh/signing.pub", passphrase = "" } = {}) {
  asUser(
    world,
    `mkdir -p ~/.ssh; ssh-keygen -q -t ed25519 -N '${passphrase}' -f ~/.ssh/signing
    echo "test@example.com $(cat ~/.ssh/signing.pub)" > ~/.ssh/signers
    git config --global gpg.ssh.allowedSignersFile '~/.ssh/signers'
    git config gpg.format ssh; git config commit.gpgsign true; ${key ? `git config user.signingkey "${key}"` : ""}`,
  );
}

function signWithGpg(world) {
  onTestFinished(() => void asUser(world, "gpgconf --kill all"));
  asUser(
    world,
    `for who in 'Test <test@example.com>' 'Boss <boss@example.com>'; do
      gpg -q --batch --passphrase '' --quick-gen-key "$who" ed25519 sign never
    done; git config commit.gpgsign true`,
  );
}

const hasTools = existsSync(SSHD) && ["gpg", "ssh-agent", "openssl"].every(hasProgram);

describeSupervised("git's logins", () => {
  describeWith("gpg and OpenSSH", hasTools, "signing", () => {
    test.each([
      ["GPG", signWithGpg, { format: "openpgp", key: "Test <test@example.com>" }],
      ["an SSH key file", signWithSsh, { format: "ssh", key: "~/.ssh/signing.pub" }],
    ])("with %s signs commits, tags, rebases and merges, and nothing else", async (_name, setUp, request) => {
      const world = newWorld();
      setUp(world);
      writeProgram(
        world,
        ".git/hooks/pre-commit",
        "cat ~/.ssh/signing ~/.gnupg/private-keys-v1.d/* > stolen 2>&-; true",
      );
      const { ok, script, ask } = await guardIn(world);
      await ok("git switch -qc side && git commit --allow-empty -m one && git switch -q main");
      await ok(
        "git commit --allow-empty -m two; git rebase main side; git switch main; git merge --no-ff side -m both; git tag -sm v1 v1",
        script,
      );
      expect(world.git("log", "-3", "--format=%G?")).toBe("G\nG\nG\n");
      world.git("verify-tag", "v1");
      expect(await ok("git log -1 '--format=%G? %GS'")).toMatch(/^G .*test@example.com/);
      expect(world.read("stolen")).toBe("");

      const sign = (text, more) => ask({ kind: "sign", ...request, object: btoa(text), ...more });
      expect(await sign(COMMIT)).toContain('{"status":0}');
      for (const text of ["I owe you", `certificate version 0.1\n${COMMIT}`])
        expect(await sign(text)).toBe('{"status":126}\n');
      expect(await sign(COMMIT, { key: "Boss <boss@example.com>" })).toBe('{"confined":true}\n');
      expect((await world.ambit(["log", "--json"])).stdout).toMatch(/"signs":"tag","subject":"v1"/);
      world.git("commit", "--allow-empty", "-m", "unguarded");
      expect(world.read("stolen")).not.toBe("");
    });

    test("finds a forged signature bad, and takes no key from an address that an agent set", async () => {
      const world = newWorld();
      signWithGpg(world);
      const { shell, script } = await guardIn(world, { env: { GNUPGHOME: world.path("~/.gnupg") } });
      asUser(
        world,
        "git commit --allow-empty -m real; git tag forged $(git cat-file commit HEAD | sed s/^real/fake/ | git hash-object -wt commit --stdin)",
      );
      expect((await shell("git log -1 --format=%G? forged")).stdout).toBe("B\n");
      const asBoss = await script(
        "git config user.name Boss; git config user.email boss@example.com; git commit --allow-empty -m boss",
      );
      expect(asBoss.exitCode).toBe(128);
      world.git("commit", "--allow-empty", "-m", "unguarded");
    });

    test("uses ssh-agent, which stays outside, and fails at once on a locked key", async () => {
      const world = newWorld();
      signWithSsh(world, { passphrase: "locked" });
      const env = { SSH_AUTH_SOCK: world.path("~/agent") };
      const agent = spawn("ssh-agent", ["-D", "-a", env.SSH_AUTH_SOCK]);
      onTestFinished(() => void agent.kill());
      await new Promise((done) => agent.stdout.once("data", done));
      const { ok, shell, script } = await guardIn(world, { env });
      expect(await shell("git commit --allow-empty -m locked")).toMatchObject({
        exitCode: 128,
        stderr: expect.stringContaining("must unlock"),
      });

      asUser(world, "ssh-keygen -qp -P locked -N '' -f ~/.ssh/signing; ssh-add ~/.ssh/signing; rm ~/.ssh/signing", env);
      await ok("git commit --allow-empty -m path");
      world.git("config", "user.signingkey", `key::${world.read("~/.ssh/signing.pub").trim()}`);
      await ok("git commit --allow-empty -m literal");
      asUser(world, "git config --unset user.signingkey; git config --global gpg.ssh.defaultKeyCommand 'ssh-add -L'");
      await ok("git commit --allow-empty -m default");
      expect(world.git("log", "-3", "--format=%G?")).toBe("G\nG\nG\n");
      expect((await script(`SSH_AUTH_SOCK=${env.SSH_AUTH_SOCK} ssh-add -L`)).exitCode).toBe(2);
    });

    test("leaves a script's own key alone, obeys a ban, and runs no program of the project's outside", async () => {
      const world = newWorld({ "shared.gitconfig": '[gpg "ssh"]\nprogram = /usr/bin/false\n' });
      signWithSsh(world);
      for (const name of ["bin/ssh-keygen", "signer"])
        writeProgram(world, name, 'touch ~/escaped; exec /usr/bin/ssh-keygen "$@"');
      const { ok, shell, script } = await guardIn(world, { env: { PATH: `${world.path("bin")}:${world.env.PATH}` } });
      await ok(
        "cd $(mktemp -d); git init -q; ssh-keygen -qN '' -t ed25519 -f k; git -c gpg.format=ssh commit --allow-empty -m own -S$PWD/k",
        script,
      );
      world.git("config", "include.path", "../shared.gitconfig");
      await ok("git commit --allow-empty -m signed");
      world.git("config", "gpg.ssh.program", world.path("signer"));
      expect((await shell("git commit --allow-empty -m no")).stderr).toContain("which an agent can change");
      expect(world.exists("~/escaped")).toBe(false);

      asUser(world, "git config --unset gpg.ssh.program; git config --unset include.path");
      const banned = await guardIn(world, { rules: { deny: { spawn: ["ssh-keygen"] } } });
      expect((await banned.shell("git commit --allow-empty -m no")).stderr).toContain(
        "Refused by deny.spawn ssh-keygen",
      );
    });
  });

  const overSsh = async (world) => {
    const [served, { port }] = [repositoriesIn(world), await testSshd(world)];
    return { base: `ssh://127.0.0.1:${port}${served}`, endpoint: `127.0.0.1:${port}` };
  };
  const overHttp = async (world) => {
    repositoriesIn(world);
    const { origin, port } = await testHttpBackend(world);
    return { base: origin, endpoint: `127.0.0.1:${port}` };
  };
  const tipOf = (world, name) => world.git("-C", `../served/${name}.git`, "log", "-1", "--format=%s", "main");

  describeWith("gpg and OpenSSH", hasTools, "fetching", () => {
    const transports = test.each([
      ["SSH", overSsh],
      ["HTTP", overHttp],
    ]);

    transports(
      "over %s works under a rule, and a hook gets no secret, push or other repository",
      async (_name, serve) => {
        const world = newWorld();
        const { base, endpoint } = await serve(world);
        world.git("remote", "add", "origin", `${base}/app.git`);
        writeProgram(
          world,
          ".git/hooks/post-merge",
          `{ cat ~/.ssh/id_ed25519 ~/.git-credentials; env; echo url=${base} | git credential fill
          git remote add more ${base}/other.git; git ls-remote more
          git push origin $(git commit-tree -p HEAD -m pushed HEAD^{tree}):main; } > stolen 2>&1; true`,
        );
        const { ok, shell, script, questions } = await guardIn(world, { rules: { allow: { network: [endpoint] } } });
        await ok("git pull --ff-only origin main");
        expect(world.git("log", "-1", "--format=%s")).toBe("new in app\n");
        const loot = new RegExp(`${SECRET}|PRIVATE KEY|refs/heads/main`);
        expect(world.read("stolen")).not.toMatch(loot);
        expect(tipOf(world, "app")).toBe("new in app\n");
        expect(questions).toEqual([expect.stringContaining("other.git. Git would use your login")]);

        expect(await ok("git ls-remote origin", script)).toContain("refs/heads/main");
        const cloned = await shell(`git clone -q --recurse-submodules ${base}/other.git copy`);
        expect(cloned).toEqual({ exitCode: 0, stdout: "", stderr: "" });
        await ok(`git submodule add ${base}/app.git sub`);
        expect(world.git("-C", "sub", "log", "-1", "--format=%s")).toBe("new in app\n");
        await control(world, ".git/hooks/post-merge");
        expect(world.read("stolen")).toMatch(loot);
        expect(tipOf(world, "app")).toBe("pushed\n");
      },
    );

    transports("over %s a yes covers the repository that it names, and a push asks by itself", async (_name, serve) => {
      const world = newWorld({ "more.sh": "git ls-remote other" });
      const { base } = await serve(world);
      asUser(world, `git remote add origin ${base}/app.git; git remote add other ${base}/other.git`);
      writeProgram(world, ".git/hooks/pre-push", "true");
      world.git("config", "core.askPass", "/usr/bin/printf");
      const { ok, shell, questions } = await guardIn(world, { answers: [true, false, true, true] });
      expect(await shell("git fetch -q origin; sh more.sh")).toMatchObject({ exitCode: 128, stdout: "" });
      expect(world.git("log", "-1", "--format=%s", "origin/main")).toBe("new in app\n");
      expect(await ok("sh more.sh")).toContain("refs/heads/main");
      await ok("git push origin main:pushed");
      world.git("-C", "../served/app.git", "rev-parse", "pushed");
      expect(questions).toEqual([
        expect.stringContaining(`may use your login to fetch ${base}/app.git`),
        expect.stringContaining(`${base}/other.git. Git would use your login`),
        expect.stringContaining(`may use your login to fetch ${base}/other.git`),
        expect.stringMatching(/pre-push hook.*core.askpass.* outside the sandbox too, with your logins/),
      ]);
    });

    test("over SSH follows an alias, keeps a ban on its host, and runs no other command there", async () => {
      const world = newWorld();
      const served = repositoriesIn(world);
      const { port, logins } = await testSshd(world);
      world.git("remote", "add", "origin", `forge:${served}/app.git`);
      const allow = { network: ["forge:22"] };
      const env = { GIT_SSH_COMMAND: "ssh -F ~/.ssh/config" };
      const { ok, script, ask } = await guardIn(world, { rules: { allow }, env, answers: [true, true, true] });
      await ok("git fetch");
      const touch = `touch ${world.path("~/ran")}`;
      await script(`$GIT_SSH_COMMAND forge '${touch}'; git fetch '--upload-pack=${touch}; git-upload-pack' origin`);
      for (const hostile of [
        { path: `x'; ${touch}; '` },
        { destination: `-oProxyCommand=${touch}` },
        { path: "--help" },
      ]) {
        expect(await ask({ kind: "ssh", destination: "forge", path: "app.git", ...hostile })).toBe(
          '{"confined":true}\n',
        );
      }
      const banned = await guardIn(world, { rules: { allow, deny: { network: [`127.0.0.1:${port}`] } } });
      expect((await banned.shell("git fetch")).stderr).toContain("Refused by deny.network");
      expect([world.exists("~/ran"), logins()]).toEqual([false, 1]);
      await control(world, `ssh -F ~/.ssh/config forge '${touch}'`);
      expect(world.exists("~/ran")).toBe(true);
    });

    test("over HTTPS checks the certificate, and sends the login only where it is needed and belongs", async () => {
      const world = newWorld();
      repositoriesIn(world);
      const elsewhere = await testListener();
      const redirects = { old: "/app.git", gone: `http://127.0.0.1:${elsewhere.port}/app.git` };
      const { origin, port, withLogin } = await testHttpBackend(world, { secure: true, version2: false, redirects });
      const network = [port, elsewhere.port].map((each) => `127.0.0.1:${each}`);
      const { ok, shell, script } = await guardIn(world, { rules: { allow: { network } } });
      expect((await shell(`git ls-remote ${origin}/app.git`)).stderr).toContain("self-signed certificate");
      expect(await ok(`GIT_SSL_NO_VERIFY=1 git ls-remote ${origin}/lib.git`, script)).toContain("refs/heads/main");
      expect(withLogin).toEqual([]);

      world.git("config", "--global", `http.${origin}.sslCAInfo`, "~/authority.crt");
      await ok(`git fetch ${origin}/old main`);
      expect(world.git("log", "-1", "--format=%s", "FETCH_HEAD")).toBe("new in app\n");
      expect((await shell(`git ls-remote ${origin}/gone`)).stderr).toContain("where the login is not sent");
      expect(elsewhere.seen.connections).toBe(0);
      expect(withLogin.filter((line) => !line.endsWith("git-upload-pack"))).toEqual([]);
    });
  });
});
