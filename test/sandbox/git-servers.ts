import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import { userInfo } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { SECRET } from "../support/world.ts";
import { freePort, IS_ROOT, testListener } from "./support.ts";

export const SSHD = "/usr/sbin/sshd";

/** Runs a line as the user, with no guard. */
export const asUser = (world, text, env = {}) =>
  execFileSync("bash", ["-ec", text], {
    cwd: world.project,
    env: { ...world.env, ...env },
    encoding: "utf8",
    stdio: "pipe",
  });

/** Bare repositories `app`, `lib` and `other` that the sandbox does not see. Each is one commit ahead of the project. */
export function repositoriesIn(world) {
  asUser(
    world,
    `for name in app lib other; do
      git clone -q --bare . ~/served/$name.git
      git -C ~/served/$name.git update-ref refs/heads/main $(git -C ~/served/$name.git commit-tree -p main -m "new in $name" main^{tree})
    done`,
  );
  return world.path("~/served");
}

/** A real sshd with a full shell for the user's key. The user's settings know it as `forge`. */
export async function testSshd(world) {
  const [port, at] = [await freePort(), (name) => world.path(`~/.ssh/${name}`)];
  asUser(
    world,
    "mkdir -p ~/.ssh; for name in host id_ed25519; do ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/$name; done",
  );
  world.write("~/.ssh/known_hosts", `[127.0.0.1]:${port} ${world.read("~/.ssh/host.pub")}`);
  world.write(
    "~/.ssh/config",
    `Host forge\nHostName 127.0.0.1\nPort ${port}\nHost *\nUser ${userInfo().username}\nIdentityFile ${at("id_ed25519")}
    UserKnownHostsFile ${at("known_hosts")}\nKexAlgorithms curve25519-sha256\n`,
  );
  // OpenSSH finds its settings by the account's home folder, and not by HOME.
  world.git("config", "--global", "core.sshCommand", "ssh -F ~/.ssh/config");
  if (IS_ROOT) mkdirSync("/run/sshd", { recursive: true });
  const options = [
    ...[`ListenAddress=127.0.0.1:${port}`, `HostKey=${at("host")}`, `AuthorizedKeysFile=${at("id_ed25519.pub")}`],
    ...["StrictModes=no", "PidFile=none", "PermitUserRC=no", "AcceptEnv=GIT_PROTOCOL", `SetEnv=HOME=${world.home}`],
  ];
  const sshd = spawn(SSHD, ["-De", "-f", "/dev/null", ...options.flatMap((option) => ["-o", option])]);
  onTestFinished(() => void sshd.kill());
  let log = "";
  await new Promise((done, fail) => {
    sshd.stderr.on("data", (text) => {
      log += text;
      if (log.includes("listening")) done();
    });
    sshd.on("exit", () => fail(new Error(log)));
  });
  return { port, logins: () => log.split("Accepted publickey").length - 1 };
}

/** `git http-backend` behind Basic auth, except for `lib`. The user's credential helper has the password. */
export async function testHttpBackend(world, { secure = false, version2 = true, redirects = {} } = {}) {
  const withLogin = [];
  const answer = (request, response) => {
    const { pathname, search } = new URL(request.url, "http://localhost");
    const isKnown = request.headers.authorization === `Basic ${btoa(`dev:${SECRET}`)}`;
    if (isKnown) withLogin.push(`${request.method} ${request.url}`);
    else if (!pathname.startsWith("/lib.git/")) return response.writeHead(401, { "www-authenticate": "Basic" }).end();
    const [, name, rest] = /^\/([^/]*)(.*)/.exec(request.url);
    if (redirects[name]) return response.writeHead(301, { location: redirects[name] + rest }).end();
    const env = {
      ...world.env,
      ...{ GIT_PROJECT_ROOT: world.path("~/served"), GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "dev" },
      ...{ REQUEST_METHOD: request.method, PATH_INFO: pathname, QUERY_STRING: search.slice(1) },
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
      GIT_PROTOCOL: version2 ? request.headers["git-protocol"] : undefined,
    };
    const backend = spawn("git", ["http-backend"], { env });
    request.pipe(backend.stdin.on("error", () => {}));
    void backend.stdout.toArray().then((chunks) => {
      const whole = Buffer.concat(chunks);
      const end = whole.indexOf("\r\n\r\n");
      const headers = Object.fromEntries(
        String(whole.subarray(0, end))
          .split("\r\n")
          .map((line) => line.split(": ")),
      );
      response.writeHead(Number.parseInt(headers.Status ?? "200", 10), headers).end(whole.subarray(end + 4));
    });
  };
  const port = secure ? await listenSecurely(world, answer) : (await testListener(undefined, answer)).port;
  const origin = `${secure ? "https" : "http"}://127.0.0.1:${port}`;
  world.git("config", "--global", "credential.helper", "store");
  world.write("~/.git-credentials", `${origin.replace("//", `//dev:${SECRET}@`)}\n`);
  return { port, origin, withLogin };
}

/** With a certificate of its own, in `~/authority.crt`. */
async function listenSecurely(world, answer) {
  asUser(
    world,
    `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test \
      -addext subjectAltName=IP:127.0.0.1 -keyout ~/server.key -out ~/authority.crt`,
  );
  const [key, cert] = ["server.key", "authority.crt"].map((name) => readFileSync(join(world.home, name)));
  const server = createServer({ key, cert }, answer);
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}
