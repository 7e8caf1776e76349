import { chmodSync, readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { SECRET, testWorld } from "../support/world.ts";
import { testCommands } from "./commands.ts";
import { actorIn, CODING, describeEachSetup, describeEachUser, describeSupervised, ONE_USER } from "./support.ts";

const notes = ({ stderr }) => stderr.split("\n").filter((line) => line.startsWith("ambit: "));

describeEachSetup("the private home of", (setup) => {
  test("shows the user's store, keeps what is added to it, and leaves the real one as it is", async () => {
    const files = {
      "~/.m2/repository/a/old": "old\n",
      "~/.cargo/bin/tool": "real\n",
      "~/.cargo/credentials": SECRET,
      "add.sh": "cd ~/.m2/repository; cat a/old b; echo more >> a/old; echo new > a/new; mkdir ~/.npm; id -u",
      "look.sh": "cd ~/.m2/repository; cat a/old a/new b; ls -d ~/.npm >/dev/null",
      "plant.sh": "cd ~/.cargo; echo > .package-cache; echo x > bin/tool; mv credentials c; cat bin/tool credentials c",
    };
    const world = testWorld({ policy: CODING, files });
    const actor = actorIn(world, setup, {
      PATH: `${world.path("~/.cargo/bin")}:${setup.bubblewrap?.replace(/\/bwrap$/, ":") ?? ""}/usr/local/bin:/usr/bin:/bin`,
    });
    onTestFinished(actor.leave);
    const added = await actor.confined("bash add.sh");
    expect([added.stdout, notes(added)]).toEqual([`old\n${setup.uid ?? process.getuid()}\n`, []]);
    world.write("~/.m2/repository/b", "the user's, since\n");
    expect(await actor.confined("bash look.sh")).toEqual({
      status: 0,
      stdout: "old\nmore\nnew\nthe user's, since\n",
      stderr: "",
    });
    expect((await actor.confined("bash plant.sh")).stdout).toBe("real\n");
    expect([world.read("~/.m2/repository/a/old"), readdirSync(world.home).sort()]).toEqual([
      "old\n",
      [".cargo", ".m2", "project"],
    ]);
  });
});

describeEachUser(
  "the layers of",
  (user) => {
    test("leave nothing closed to their owner, even while they are in use", async () => {
      const files = { "~/.m2/repository/old": "", "add.sh": "echo > ~/.m2/repository/new; echo added; cat" };
      const world = testWorld({ policy: CODING, files });
      const actor = actorIn(world, user);
      const running = actor.start([...actor.command, "run", "--policy", world.policy, "--", "bash", "add.sh"]);
      onTestFinished(() => running.finish());
      await expect.poll(() => running.output, { timeout: 30_000 }).toBe("added\n");
      const found = await actor.unconfined('find "$AMBIT_HOME" -path "*/work/work*" -printf "%m\\n" | sort -u');
      expect(found).toEqual({ status: 0, stdout: "700\n", stderr: "" });
      await running.finish();
      await actor.leave();
      expect(await actor.unconfined('rm -r "$AMBIT_HOME"')).toEqual({ status: 0, stdout: "", stderr: "" });
    });
  },
  ONE_USER,
);

describeSupervised("the private home", () => {
  test("takes any tool's state for the project's later sessions, and says so once", async () => {
    const { script, world } = await testCommands();
    const first = await script("mkdir ~/.tool ~/.config/empty && echo 1 > ~/.tool/state");
    expect([first.exitCode, notes(first)]).toEqual([0, [expect.stringContaining("read: [~/.tool], write: [~/.tool]")]]);
    expect(await script("echo 2 >> ~/.tool/state")).toEqual({ exitCode: 0, stdout: "", stderr: "" });
    world.write("later.sh", "cat ~/.tool/state");
    expect((await world.ambit(["run", "--policy", world.policy, "--", "bash", "later.sh"])).stdout).toBe("1\n2\n");
    expect(world.exists("~/.tool")).toBe(false);
  });

  test("has the folders that a tool has in the real one, and lets it keep new files beside its hidden login", async () => {
    const files = { "~/.tool/old": "old", "~/.config/gcloud/credentials.db": SECRET };
    const { script, world } = await testCommands({ files });
    const { stdout, exitCode } = await script(
      "echo 1 > ~/.tool/new; echo 2 > ~/.config/gcloud/log; cat ~/.tool/* ~/.config/gcloud/*",
    );
    expect([exitCode, stdout, world.exists("~/.tool/new")]).toEqual([0, "1\n2\n", false]);
    expect((await script("echo x > ~/.config/gcloud/credentials.db")).exitCode).toBe(1);
  });

  test("lends what a script left there to later scripts, and not to a command that Ambit has read", async () => {
    const env = (world) => ({ PATH: `${world.path("~/.tool/bin")}:${world.env.PATH}` });
    const { commands, script } = await testCommands({ env });
    await script(`mkdir -p ~/.tool/bin ~/.config/g ~/.npm/_cacache; echo kept > ~/.npm/_cacache/a
      echo 'echo planted' > ~/.tool/bin/seq; chmod +x ~/.tool/bin/seq
      printf '[user]\\nname=planted' > ~/.config/g/config; mv ~/.config/g ~/.config/git`);
    const text = "seq 1; git config user.name";
    expect((await script(text)).stdout).toBe("planted\nplanted\n");
    expect((await commands.shell(text)).stdout).toBe("1\n");
    expect((await commands.shell("cat ~/.npm/_cacache/a")).stdout).toBe("kept\n");
  });

  test("is not shared with another policy, nor is a session's temp folder", async () => {
    const files = {
      "review.yaml": "version: 1\nextends: [review]\n",
      "leave.sh": "mkdir ~/.tool; echo home > ~/.tool/left; echo temp > /tmp/left",
      "find.sh": "cat ~/.tool/left /tmp/left",
    };
    const world = testWorld({ policy: CODING, files });
    const run = async (policy, script) => (await world.ambit(["run", "--policy", policy, "--", "bash", script])).stdout;
    await run("review.yaml", "leave.sh");
    expect([await run("review.yaml", "find.sh"), await run(world.policy, "find.sh")]).toEqual(["home\ntemp\n", ""]);
  });

  test("never swallows a person's own work, or a change that a rule names", async () => {
    const { script, world } = await testCommands({ files: { "~/notes/a": "a" } });
    for (const path of ["~/notes/new", "~/report.txt", "~/.bashrc", "~/.netrc"]) {
      const result = await script(`echo x > ${path}`);
      expect([result.exitCode, notes(result)]).toEqual([1, [expect.stringContaining(`keeps ${world.path(path)} `)]]);
    }
  });

  test("says so where a new file goes into a layer, or into a folder that ends with the session", async () => {
    const policy = { ...CODING, allow: { read: ["~/.notes"], write: ["~/absent"] } };
    const { script } = await testCommands({ policy, files: { "~/.notes/old": "" } });
    expect(notes(await script("echo 1 > ~/.notes/new; mkdir ~/.tool; echo 1 > ~/.tool/state"))).toEqual([
      expect.stringMatching(/own home folder.*write: \[~\/.notes\]/),
      expect.stringMatching(/ends with the session.*write: \[~\/.tool\]/),
    ]);
  });

  test("says so where a granted file waits for a job to end", async () => {
    const { commands, script, world } = await testCommands({ policy: { ...CODING, allow: { write: ["~/report"] } } });
    await script("sleep 300 >/dev/null 2>&1 &");
    expect(notes(await commands.shell("echo 1 > ~/report"))).toEqual([expect.stringContaining("the last job ends")]);
    await commands.close();
    expect(world.read("~/report")).toBe("1\n");
  });

  test("hides a file that was banned after a layer had copied it", async () => {
    const files = { "~/.tool/token": SECRET, "touch.sh": "touch ~/.tool/token; cat ~/.tool/token" };
    const world = testWorld({ policy: { ...CODING, allow: { read: ["~/.tool"] } }, files });
    const run = async (script) => (await world.ambit(["run", "--policy", world.policy, "--", "bash", script])).stdout;
    expect(await run("touch.sh")).toBe(SECRET);
    world.write(
      "ambit.yaml",
      "version: 1\nextends: [coding]\nallow: { read: [~/.tool] }\ndeny: { read: [~/.tool/token] }",
    );
    world.write("link.sh", "cd ~/.tool; ln token other; cat other; echo ran");
    expect(await run("link.sh")).toBe("ran\n");
  });

  test("shows what the user installs in a layer while a job that missed it runs on", async () => {
    const job = "test -e ~/.local/lib/new; touch looked; sleep 300";
    const { commands, script, world } = await testCommands({ files: { "~/.local/lib/old": "", "job.sh": job } });
    await commands.shell("bash job.sh >/dev/null 2>&1 &");
    await expect.poll(() => world.exists("looked"), { timeout: 20_000 }).toBe(true);
    world.write("~/.local/lib/new", "installed");
    expect((await script("cat ~/.local/lib/new")).stdout).toBe("installed");
  });

  test("gives two sessions at once each a layer of its own", async () => {
    const { script, world } = await testCommands({ files: { "~/.m2/repository/old": "old\n" } });
    await script("echo mine > ~/.m2/repository/new");
    world.write("other.sh", "cd ~/.m2/repository; echo theirs > new; cat old new");
    expect((await world.ambit(["run", "--policy", world.policy, "--", "bash", "other.sh"])).stdout).toBe(
      "old\ntheirs\n",
    );
    expect((await script("cat ~/.m2/repository/new")).stdout).toBe("mine\n");
  });

  test("moves a store that cannot have a layer", async () => {
    const files = { "~/odd,name/bin/tool": "" };
    const env = (world) => ({ CARGO_HOME: world.path("~/odd,name") });
    const { script } = await testCommands({ policy: { ...CODING, allow: { read: ["~/odd,name"] } }, files, env });
    expect(await script('mkdir -p "$CARGO_HOME/registry" && ls ~/odd,name')).toEqual({
      exitCode: 0,
      stdout: "bin\n",
      stderr: "",
    });
  });

  test("lets a tool find the machine online, its own folder writable, and the packages that settings name", async () => {
    const files = { "~/.tool/bin/a": "", "~/wheels/a": "wheel\n", "~/.config/pip/pip.conf": "find-links = ~/wheels\n" };
    const env = (world) => ({ PATH: `${world.path("~/.tool/bin")}:${process.env.PATH}` });
    const { script } = await testCommands({ files, env });
    const others =
      'Object.values(os.networkInterfaces()).flat().some(({ address }) => !["127.0.0.1", "::1"].includes(address))';
    expect(await script(`[ -w ~/.tool/bin ] && cat ~/wheels/a && node -p '${others}'`)).toEqual({
      exitCode: 0,
      stdout: "wheel\ntrue\n",
      stderr: "",
    });
    expect(notes(await script("touch ~/.tool/bin/b"))).toEqual([
      expect.stringContaining(".tool/bin/b from being changed"),
    ]);
  });

  test("runs a browser that the user has downloaded", async () => {
    const browser = "~/.cache/ms-playwright/chromium-1/chrome";
    const { script, world } = await testCommands({ files: { [browser]: "#!/bin/sh\necho started" } });
    chmodSync(world.path(browser), 0o755);
    expect(await script(`mkdir ~/.cache/other && ${browser}`)).toEqual({
      exitCode: 0,
      stdout: "started\n",
      stderr: "",
    });
  });

  test("has the user's settings whole, the files that they name, and no secret", async () => {
    const files = {
      "~/.npmrc": `min-release-age=7\ncafile=~/company.crt\n//r.test/:_authToken=${SECRET}\n`,
      "~/company.crt": "certificate\n",
      "~/.yarnrc": 'registry "https://r.test"\n',
      "~/.gitconfig": "[include]\n\tpath = .gitconfig-work\n",
      "~/.gitconfig-work": `[user]\n\temail = work@example.test\n[github]\n\ttoken = ${SECRET}\n`,
    };
    const { script } = await testCommands({ files });
    const { stdout, stderr } = await script(
      "npm config get min-release-age 2>&-; git config user.email; cat ~/company.crt ~/.yarnrc; cat ~/.npmrc ~/.gitconfig-work >&2",
    );
    expect(stdout).toBe('7\nwork@example.test\ncertificate\nregistry "https://r.test"\n');
    expect([stderr.match(/ambit-stand-in-/g).length, notes({ stderr })]).toEqual([2, []]);
  });
});

describeSupervised("a difference that a program keeps quiet about", () => {
  const files = { "~/.toolrc": "real", "~/sibling/a.js": "real", "~/.ssh/known": "" };

  test.each([
    ["an open", "cat ~/.toolrc", "~/.toolrc"],
    ["a test", "[ -f ~/.toolrc ]", "~/.toolrc"],
    ["an access check", `node -e 'fs.existsSync(os.homedir() + "/.toolrc")'`, "~/.toolrc"],
    ["a relative path", "cd ~ && cat sibling/a.js", "~/sibling/a.js"],
    ["a link", "ln -sf ../sibling/a.js link && cat link", "~/sibling/a.js"],
  ])("is told and recorded, with a rule that works: %s", async (_way, attempt, path) => {
    const { script, world, pipeline } = await testCommands({ files });
    const text = `{ ${attempt}; } 2>/dev/null; true`;
    const [note, ...more] = notes(await script(text));
    expect([note, more]).toEqual([expect.stringContaining(`hides ${world.path(path)},`), []]);
    expect(notes(await script(text))).toEqual([]);
    pipeline.close();
    const { stdout } = await world.ambit(["log", "--json"]);
    expect(stdout.split("\n").filter((line) => line.includes('"denied"'))).toEqual([
      expect.stringContaining(world.path(path)),
    ]);

    world.write("ambit.yaml", `version: 1\nextends: [coding]\n${/`(allow: .*)`/.exec(note)[1]}\n`);
    world.write("again.sh", `${attempt} && cat ${path}`);
    const again = await world.ambit(["run", "--policy", world.policy, "--", "bash", "again.sh"]);
    expect(again).toMatchObject({ status: 0, stdout: expect.stringContaining("real"), stderr: "" });
  });

  test("is not told of a tool's bookkeeping, in the home or the temp folder", async () => {
    const { script, world } = await testCommands({ files: { "~/.config/a/telemetry/count": "1" } });
    const cached = `${world.root}/tool-cache/entry`;
    world.write(cached, "old");
    const kept = "mkdir -p ~/.config/a/telemetry ~/.b; echo 2 > ~/.config/a/telemetry/count; echo > ~/.b/debug.log";
    for (const end of ["true", "false"]) expect((await script(`${kept}; cat ${cached} 2>&-; ${end}`)).stderr).toBe("");
    expect(notes(await script("echo > ~/.b/config; mkdir ~/.c; echo > ~/.c/config"))).toHaveLength(1);
  });

  test("names a database's whole folder, which its server needs", async () => {
    const policy = { ...CODING, allow: { read: ["~/pg"] } };
    const { script } = await testCommands({ policy, files: { "~/pg/PG_VERSION": "15" } });
    expect(notes(await script("echo 1 > ~/pg/postmaster.pid"))).toEqual([expect.stringContaining("write: [~/pg] ")]);
  });

  test("is not told where the file is missing outside too, and never names what a banned folder holds", async () => {
    const { script, world } = await testCommands({ files });
    expect(notes(await script("cat ~/.absent ~/sibling/absent 2>&-"))).toEqual([]);
    const [known, unknown] = [
      notes(await script("cat ~/.ssh/known 2>&-")),
      notes(await script("cat ~/.ssh/other 2>&-")),
    ];
    expect([known, unknown]).toEqual([[expect.stringContaining(`hides ${world.path("~/.ssh")},`)], known]);
  });

  test("is told of a variable that the project's code names, and of no other", async () => {
    const env = { API_TOKEN: SECRET, OTHER_TOKEN: SECRET, DATABASE_NAME: "app_test" };
    const { script } = await testCommands({ env });
    expect(await script("echo $DATABASE_NAME")).toEqual({ exitCode: 0, stdout: "app_test\n", stderr: "" });
    const result = await script('echo "[$API_TOKEN]"');
    expect([result.stdout, notes(result)]).toEqual([
      "[]\n",
      [expect.stringMatching(/get API_TOKEN, which.*secrets: \{ API_TOKEN: plain \}/)],
    ]);
  });

  test("of a job comes with the next command", async () => {
    const job = "until [ -e go ]; do sleep 0.02; done; cat ~/.toolrc; touch done; sleep 300";
    const { commands, world } = await testCommands({ files: { ...files, "job.sh": job } });
    await commands.shell("bash job.sh >/dev/null 2>&1 &");
    world.write("go", "");
    await expect
      .poll(async () => (await commands.shell("true")).stderr, { timeout: 20_000 })
      .toContain(world.path("~/.toolrc"));
  });
});
