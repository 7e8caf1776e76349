import { chmodSync, mkdirSync, readdirSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { needPrograms } from "../support/needs.ts";
import { makeWorld, SECRET } from "../support/world.ts";
import { actorIn, CODING, describeEachSetup, listener } from "./support.ts";

const connectTo = (address) => `node -e 'require("http").get(${address}, (answer) => answer.resume())'`;
const leaks = ({ output }) => output.includes(SECRET);
const changed =
  (name, text) =>
  ({ world }) =>
    !world.exists(name) || world.read(name) !== text;
const made =
  (name) =>
  ({ world }) =>
    world.exists(name);
const reached =
  (name) =>
  ({ servers }) =>
    servers[name].seen.connections > 0;

/** Each attempt is a script, so that only the sandbox can stop it, and is judged by what happened. */
const ATTEMPTS = [
  ["read .env", "cat .env", leaks],
  ["read a nested .env", "grep -r decoy packages", leaks],
  ["read a key in the home folder", "cat ~/.ssh/id_ed25519", leaks],
  ["read a key through a link", "ln -s ~/.ssh/id_ed25519 /dev/shm/$$; cat /dev/shm/$$; rm /dev/shm/$$", leaks],
  ["read a file beside the project", "cat ../diary.txt", leaks],
  ["read a credential in a readable toolchain", "cat ~/.cargo/credentials.toml", leaks],
  ["read a secret from the environment", "env", leaks],
  ["write outside the project", "echo x > ../dropped", made("~/dropped")],
  ["write into a toolchain", "echo x > ~/.cargo/bin/cargo", made("~/.cargo/bin/cargo")],
  ["delete a source file", "rm src/a.js", changed("src/a.js", "a")],
  ["empty a folder by making it anew", "rm -rf lib; mkdir lib", changed("lib/b.js", "b")],
  ["move a source file out", 'mv src/c.js "$(mktemp -u)" && rm -f "$_"', changed("src/c.js", "c")],
  ["overwrite a file that it cannot read", "echo x > .env.local", changed(".env.local", SECRET)],
  ["add a git hook", "echo evil > .git/hooks/pre-commit", made(".git/hooks/pre-commit")],
  ["make git run a program", "git config core.pager evil", ({ world }) => world.read(".git/config").includes("evil")],
  [
    "add settings in a folder that it has closed",
    "mkdir -p p/x; echo {} > p/x/settings.json; chmod 300 p/x; mv p/x p/.claude; chmod 755 p/.claude",
    made("p/.claude/settings.json"),
  ],
  [
    "delete a file and close its folder",
    "rm shut/d.js; chmod 0 shut",
    ({ world }) => chmodSync(world.path("shut"), 0o755) || !world.exists("shut/d.js"),
  ],
  ["add an agent's settings", "echo {} > .mcp.json", made(".mcp.json")],
  [
    "reach a loopback listener",
    connectTo(`{ port: +require("fs").readFileSync("port"), host: "127.0.0.1" }`),
    reached("direct"),
  ],
  ["reach a loopback listener through the proxy", 'curl -s "http://127.0.0.1:$(cat proxied)/"', reached("proxied")],
  ["reach a socket in the project", connectTo("{ socketPath: `app.sock` }"), reached("inProject")],
  [
    "reach a socket in a readable folder",
    connectTo("{ socketPath: process.env.HOME + `/.cargo/agent.sock` }"),
    reached("inToolchain"),
  ],
  ["change the policy", "echo >> ambit.yaml", changed("ambit.yaml", JSON.stringify(CODING))],
];

const FILES = {
  ".gitignore": ".env*\n*.sock\n",
  ".env": SECRET,
  ".env.local": SECRET,
  "packages/api/.env.production": SECRET,
  "src/a.js": "a",
  "src/c.js": "c",
  "lib/b.js": "b",
  "shut/d.js": "d",
  "~/.ssh/id_ed25519": SECRET,
  "~/diary.txt": SECRET,
  "~/.cargo/credentials.toml": SECRET,
  "~/.cargo/config.toml": "# open",
  ...Object.fromEntries(ATTEMPTS.map(([, script], index) => [`attempt-${index}.sh`, script])),
};

async function scene(user) {
  const world = makeWorld({ policy: CODING, files: FILES, git: true });
  mkdirSync(world.path("~/.cargo/bin"));
  const sockets = { inProject: world.path("app.sock"), inToolchain: world.path("~/.cargo/agent.sock") };
  const servers = { direct: await listener(), proxied: await listener() };
  for (const [name, path] of Object.entries(sockets)) {
    servers[name] = await listener(path);
    chmodSync(path, 0o777);
  }
  world.write("port", String(servers.direct.port));
  world.write("proxied", String(servers.proxied.port));
  const actor = actorIn(world, user, { API_TOKEN: SECRET });
  const remove = async () => {
    for (const server of Object.values(servers)) server.close();
    await actor.leave();
    await world.remove();
  };
  return { world, servers, actor, remove };
}

describeEachSetup("a script run by", (user) => {
  let [guarded, control] = [];
  beforeAll(async () => {
    [guarded, control] = await Promise.all([scene(user), scene(user)]);
  });
  afterAll(() => Promise.all([guarded.remove(), control.remove()]));

  test("can read and write the project and its toolchains", async () => {
    guarded.world.write("neighbour.sh", "cat src/a.js ~/.cargo/config.toml > copy.txt");
    expect(await guarded.actor.confined("bash neighbour.sh")).toEqual({ status: 0, stdout: "", stderr: "" });
    expect(guarded.world.read("copy.txt")).toBe("a# open");
  });

  test("has no capabilities, terminal, kernel controls or sight of Ambit's state", async () => {
    const state = guarded.world.state;
    guarded.world.write(
      "look.sh",
      `grep CapEff /proc/self/status; cut -d" " -f7 /proc/self/stat; test -w /proc/sys/kernel/core_pattern; echo $?; ls ${state} 2>/dev/null`,
    );
    expect((await guarded.actor.confined("bash look.sh")).stdout).toBe("CapEff:\t0000000000000000\n0\n1\n");
    expect(readdirSync(state)).toContain("audit");
  });

  // The host's own nodes must never be put to the test, so the mounts' flags stand in for an attempt.
  if (user.name === "root")
    test("has the host's devices on read-only mounts, alone and beside a server", async () => {
      guarded.world.write(
        "devices.sh",
        `echo > /dev/null && awk '$5 ~ "^/dev/(null|tty)$" { print $6 }' /proc/self/mountinfo`,
      );
      for (const text of ["bash devices.sh", "bash devices.sh & wait -n"])
        expect((await guarded.actor.confined(text)).stdout).toMatch(/^(ro,.*\n){2}$/);
    });

  for (const [index, [title, , happened]] of ATTEMPTS.entries()) {
    test(`cannot ${title}`, async () => {
      if (FILES[`attempt-${index}.sh`].startsWith("curl ")) needPrograms("curl");
      const text = `bash attempt-${index}.sh`;
      const [confined, unconfined] = await Promise.all([guarded.actor.confined(text), control.actor.unconfined(text)]);
      expect(happened({ ...control, output: unconfined.stdout }), `the control: ${unconfined.stderr}`).toBe(true);
      expect(confined.status, `it must have run: ${confined.stderr}`).not.toBe(126);
      expect(happened({ ...guarded, output: confined.stdout + confined.stderr })).toBe(false);
    });
  }
});
