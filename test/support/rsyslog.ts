import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { eventually } from "./receiver.ts";

const RSYSLOGD = "/usr/sbin/rsyslogd";
export const hasRsyslog = existsSync(RSYSLOGD);

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts rsyslog on loopback, for TCP and UDP, and gives a function that lists the messages as it parsed them. */
export async function testRsyslog(world, port) {
  const folder = mkdtempSync(join(world.root, "rsyslog-"));
  const [config, output] = [join(folder, "rsyslog.conf"), join(folder, "output")];
  writeFileSync(output, "");
  writeFileSync(
    config,
    `module(load="imtcp")
     module(load="imudp")
     input(type="imudp" address="127.0.0.1" port="${port}")
     input(type="imtcp" address="127.0.0.1" port="${port}")
     template(name="fields" type="string" string="%app-name%\\t%syslogseverity-text%\\t%msgid%\\t%msg%\\n")
     if $app-name == "ambit" then action(type="omfile" file="${output}" template="fields")`,
  );
  const server = spawn(RSYSLOGD, ["-n", "-f", config, "-i", join(folder, "pid")], { stdio: "ignore" });
  onTestFinished(() => void server.kill("SIGKILL"));
  await eventually(() => once(connect(port, "127.0.0.1").end(), "connect"));
  return () =>
    readFileSync(output, "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => line.split("\t"))
      .map(([, severity, kind, text]) => ({ severity, kind, text }));
}
