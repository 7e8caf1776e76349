import type { SshRemote } from "../../git/remote.ts";
import { shellQuote } from "../../model/text.ts";
import type { SandboxGate } from "../workload.ts";
import { fetchCall } from "./fetch-leave.ts";
import { Outside } from "./outside.ts";
import type { UserGit } from "./user-git.ts";

/** Whatever the user's settings say: no prompt, and nothing but the one command. */
const OPTIONS =
  "BatchMode=yes ForwardAgent=no ForwardX11=no ClearAllForwardings=yes PermitLocalCommand=no RequestTTY=no SendEnv=GIT_PROTOCOL"
    .split(" ")
    .flatMap((option) => ["-o", option]);

/**
 * Starts `git-upload-pack` for an admitted remote, through the `ssh` that the user's own git would take. Unlike a web
 * host, this one needs no checked address: its key proves who it is.
 */
export async function startUploadPack(
  gate: SandboxGate,
  user: UserGit,
  remote: SshRemote,
  isVersion2: boolean,
  signal: AbortSignal,
): Promise<Outside> {
  const { GIT_SSH_COMMAND = user.get("core.sshcommand"), GIT_SSH = "ssh" } = user.env;
  const command = user.vetted(GIT_SSH_COMMAND ?? shellQuote(GIT_SSH));
  const ssh = ["sh", "-c", `${command} "$@"`, "ssh"];
  const where = [...(remote.port ? ["-p", remote.port] : []), remote.destination];

  // Only OpenSSH answers this, and only it knows the options.
  const resolved = (await Outside.run([...ssh, "-G", ...where], user.env, signal)).stdout.toString();
  const [host, port] = ["hostname", "port"].map((name) => new RegExp(`^${name} (\\S+)$`, "m").exec(resolved)?.[1]);
  if (host) {
    const real = `${host.includes(":") ? `[${host}]` : host}:${port}`;
    const { verdict, rule } = gate.policy.network(real);
    if (verdict === "deny" && rule) await gate.admit(fetchCall(remote, real));
  }
  const env = { ...user.env, ...(isVersion2 && { GIT_PROTOCOL: "version=2" }) };
  return new Outside([...ssh, ...(host ? OPTIONS : []), ...where, `git-upload-pack '${remote.path}'`], env, signal);
}
