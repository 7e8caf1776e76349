import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { testCommands } from "../../../test/sandbox/commands.ts";
import { CODING, describeSupervised } from "../../../test/sandbox/support.ts";
import { SECRET } from "../../../test/support/world.ts";

/** `tracker` stands for a program like `gh`: it needs a login that the sandbox hides. */
const TRACKER =
  '#!/bin/sh\necho "$1 $(cat ~/.netrc 2>&-)"; [ "$2" = - ] && cat; [ "$2" = note ] && cat note.txt; exit 0\n';

async function withTracker(options = {}) {
  const policy = { ...CODING, allow: { shell: ["tracker view"] }, ask: { shell: ["tracker send"] } };
  const env = (world) => ({ PATH: `${world.path("~/.local/bin")}:${world.env.PATH}` });
  const made = await testCommands({
    policy,
    env,
    files: { "~/.local/bin/tracker": TRACKER, "~/.netrc": "login", ".env": SECRET },
    ...options,
  });
  chmodSync(made.world.path("~/.local/bin/tracker"), 0o755);
  return made;
}

describeSupervised("the broker", () => {
  test("runs the trusted command outside, and keeps the rest of the pipe confined", async () => {
    const { commands, world } = await withTracker();
    world.write("filter.sh", "cat; cat ~/.netrc .env 2>&-; true");
    expect(await commands.shell("echo in | tracker view - | bash filter.sh")).toEqual({
      exitCode: 0,
      stdout: "view login\nin\n",
      stderr: expect.stringContaining(`hides ${world.path("~/.netrc")}`),
    });
  });

  test("does not lend the trust to other words", async () => {
    const { commands, world } = await withTracker();
    world.write("other.sh", "tracker view more; tracker send");
    expect((await commands.shell("tracker view; bash other.sh")).stdout).toBe("view login\nview \nsend \n");
  });

  test("keeps a status command away from all that an agent can write", async () => {
    const real = '#!/bin/sh\necho "$(cat ~/.netrc) in $(pwd -P) with [$PYTHONPATH]"\n';
    const programs = {
      "~/bin/az": real,
      "~/bin/kubectl": real,
      "venv/az": "#!/bin/sh\necho planted\n",
      "venv/helm": real,
    };
    const { commands, world } = await testCommands({
      policy: { ...CODING, allow: { shell: ["kubectl top"] } },
      files: { ...programs, "~/.netrc": "login" },
      env: (world) => ({
        PATH: `${world.path("venv")}:${world.path("~/bin")}:/usr/bin:/bin`,
        PYTHONPATH: world.project,
        KUBECONFIG: world.path("cluster.yaml"),
      }),
    });
    for (const name of Object.keys(programs)) chmodSync(world.path(name), 0o755);
    expect(await commands.shell("az account show")).toEqual({
      exitCode: 0,
      stdout: "login in / with []\n",
      stderr: "",
    });
    expect(await commands.shell("kubectl get pods")).toEqual({
      exitCode: 126,
      stdout: "",
      stderr: expect.stringMatching(/KUBECONFIG names .* shell: \[kubectl get\]/),
    });
    expect((await commands.shell("helm list")).stdout).not.toContain("login");
    expect((await commands.shell("kubectl top pods")).stdout).toBe(
      `login in ${world.project} with [${world.project}]\n`,
    );
  });

  test("a preset's rule runs the user's own program, not one that an agent left on the search path", async () => {
    const [planted, real] = ["planted", "real"].map((name) => `#!/bin/sh\necho ${name}\n`);
    const programs = { "~/bin/gh": real, "venv/gh": planted, "venv/twine": planted, "venv/own": planted };
    const { commands, world } = await testCommands({
      policy: { ...CODING, allow: { shell: ["own"] } },
      files: programs,
      env: (world) => ({ PATH: `${world.path("venv")}:${world.path("~/bin")}:/usr/bin:/bin` }),
      confirm: () => true,
    });
    for (const name of Object.keys(programs)) chmodSync(world.path(name), 0o755);
    const outputOf = async (command) => (await commands.shell(command)).stdout;
    for (const command of ["gh pr list", "gh pr list | cat", "gh pr merge 1"])
      expect(await outputOf(command), command).toBe("real\n");
    expect([await outputOf("twine upload a"), await outputOf("own")]).toEqual(["planted\n", "planted\n"]);
  });

  test("leaves a loop its input", async () => {
    const { commands } = await withTracker();
    expect((await commands.shell("seq 2 | while read n; do tracker view; done")).stdout).toBe(
      "view login\nview login\n",
    );
  });

  test("runs an approved command once", async () => {
    const { commands, world } = await withTracker({ confirm: () => true });
    world.write("again.sh", "tracker send");
    expect((await commands.shell("tracker send; bash again.sh")).stdout).toBe("send login\nsend \n");
  });

  test("shows a command outside what the call wrote before it, or does not run it", async () => {
    const { commands, world } = await withTracker({ confirm: ({ op }) => op === "shell" });
    expect((await commands.shell("seq 1 > note.txt && tracker send note")).stdout).toBe("send login\n1\n");
    world.write("build.sh", "echo 2 > note.txt");
    expect((await commands.shell("bash build.sh && tracker send note")).stdout).toBe("send login\n2\n");
    world.write("wipe.sh", "echo 3 > note.txt; rm build.sh");
    const held = await commands.shell("bash wipe.sh && tracker send note");
    expect(held).toMatchObject({ exitCode: 125, stdout: "", stderr: expect.stringContaining("was not run") });
    expect(world.read("note.txt")).toBe("2\n");
  });
});
