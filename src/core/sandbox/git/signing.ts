import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote, shorten } from "../../model/text.ts";
import type { Workload } from "../workload.ts";
import { type Finished, Outside } from "./outside.ts";
import type { SignatureFormat, SignRequest, VerifyRequest } from "./protocol.ts";
import type { UserGit } from "./user-git.ts";

const ID = "(?:[\\da-f]{40}|[\\da-f]{64})";
const PERSON = "[^<>\\n]*<[^<>\\n]*> -?\\d+ [+-]\\d{4}";
const FURTHER_HEADERS = "(?:[\\w-]* [^\\n]*\\n)*";
const OBJECTS = {
  commit: new RegExp(
    `^tree ${ID}\\n(?:parent ${ID}\\n)*author ${PERSON}\\ncommitter ${PERSON}\\n${FURTHER_HEADERS}\\n`,
  ),
  tag: new RegExp(`^object ${ID}\\ntype (?:commit|tree|blob|tag)\\ntag [^\\n ]+\\ntagger ${PERSON}\\n\\n`),
};
const LITERAL_KEY = /^(?:key::|(?=ssh-))/;

/** Signs and verifies outside the sandbox. Each method gives `undefined` where the user's keys are not meant. */
export class Signing {
  readonly #workload: Workload;
  readonly #user: UserGit;
  readonly #scratch: string;
  readonly #signal: AbortSignal;

  /** `scratch` is a folder that the sandbox does not see. */
  constructor(workload: Workload, user: UserGit, scratch: string, signal: AbortSignal) {
    this.#workload = workload;
    this.#user = user;
    this.#scratch = scratch;
    this.#signal = signal;
  }

  async sign({ format, key, object }: SignRequest, gitFolder: string): Promise<Finished | undefined> {
    const own = format === "ssh" ? await this.#sshKey(key) : this.#gpgKey(key);
    if (own === undefined) return undefined;
    const bytes = Buffer.from(object, "base64");
    const text = bytes.toString();
    const [type, header] = Object.entries(OBJECTS).find(([, form]) => !text.includes("\0") && form.test(text)) ?? [];
    const program = this.#program(format);
    if (!header) {
      this.#workload.gate.refuse({ op: "spawn", target: program }, "The user's key signs only a commit or a tag.");
    }
    const details = { signs: type, subject: shorten(text.replace(header, "").replace(/\n.*/s, ""), 200) };
    const run = (args: string[]): Promise<Finished> => this.#run([program, ...args], bytes, details, gitFolder);
    if (format !== "ssh") return run(["--batch", "--status-fd=2", "-bsau", own]);
    const withKey = (file: string): Promise<Finished> => run(["-Y", "sign", "-n", "git", "-f", file]);
    return LITERAL_KEY.test(own) ? this.#withFile(own.replace(LITERAL_KEY, ""), withKey) : withKey(own);
  }

  async verify({ format, signature, object, signers, principal, time }: VerifyRequest): Promise<Finished | undefined> {
    const run = (args: (file: string) => string[]): Promise<Finished> =>
      this.#withFile(Buffer.from(signature, "base64"), (file) =>
        this.#run([this.#program(format), ...args(file)], Buffer.from(object, "base64"), { verifies: true }),
      );
    // Fetching the key that a signature names would be a way out to the network.
    const offline = ["--batch", "--no-auto-key-retrieve", "--no-auto-key-import", "--disable-dirmngr"];
    if (format !== "ssh")
      return run((file) => [...offline, "--keyid-format=long", "--status-fd=1", "--verify", file, "-"]);

    const allowed = this.#file("gpg.ssh.allowedsignersfile");
    if (!allowed || allowed !== this.#user.path(signers ?? "") || this.#user.isWritable(allowed)) return undefined;
    const revoked = this.#file("gpg.ssh.revocationfile");
    const words =
      principal === undefined
        ? ["find-principals"]
        : ["verify", "-n", "git", "-I", String(principal), ...(revoked && existsSync(revoked) ? ["-r", revoked] : [])];
    const when = /^\d+Z?$/.test(time ?? "") ? [`-Overify-time=${time}`] : [];
    return run((file) => ["-Y", ...words, "-f", allowed, "-s", file, ...when]);
  }

  /** The public key that `gpg.ssh.defaultKeyCommand` names first. */
  async defaultKey(): Promise<string | undefined> {
    const command = this.#user.get("gpg.ssh.defaultkeycommand");
    if (!command) return undefined;
    const { stdout } = await this.#run(["sh", "-c", this.#user.vetted(command)], "", {});
    const [first = ""] = stdout.toString().split("\n");
    return LITERAL_KEY.test(first) ? first : undefined;
  }

  #gpgKey(asked: string): string | undefined {
    // An agent may set the name and address in a repository, and would so choose among the user's keys.
    const { settings } = this.#user;
    const own = (part: string): string | undefined =>
      this.#workload.gate.env[`GIT_COMMITTER_${part.toUpperCase()}`] ??
      [`committer.${part}`, `user.${part}`]
        .map((wanted) => settings.findLast(({ key, isLocal }) => key === wanted && !isLocal)?.value)
        .find(Boolean);
    const key = this.#user.get("user.signingkey") ?? (own("email") && `${own("name")} <${own("email")}>`);
    return key && key === asked ? key : undefined;
  }

  async #sshKey(asked: string): Promise<string | undefined> {
    const key = this.#user.get("user.signingkey") ?? (await this.defaultKey());
    if (!key) return undefined;
    if (LITERAL_KEY.test(key)) return key.replace(LITERAL_KEY, "").trim() === asked.trim() ? key : undefined;
    const file = this.#user.path(key);
    return file === this.#user.path(asked) && !this.#user.isWritable(file) ? file : undefined;
  }

  #file(key: string): string | undefined {
    const value = this.#user.get(key);
    return value && this.#user.path(value);
  }

  #program(format: SignatureFormat): string {
    const program =
      format === "ssh" ? this.#user.get("gpg.ssh.program") : this.#user.get("gpg.program", "gpg.openpgp.program");
    const named = this.#user.vetted(program ?? (format === "ssh" ? "ssh-keygen" : "gpg"));
    return named.startsWith("~/") ? this.#user.path(named) : named;
  }

  /** Decided as the start of that program. Signing also needs leave to write the repository that it is `writing`. */
  async #run(argv: string[], input: Buffer | string, details: object, writing?: string): Promise<Finished> {
    const { gate, admitting } = this.#workload;
    const [program = "", ...args] = argv;
    const target = argv.map(shellQuote).join(" ");
    const effects = [
      { op: "spawn", target, argv: [program.replace(/^.*\//, ""), ...args] } as const,
      ...(writing ? [{ op: "write", target: writing, folder: true } as const] : []),
    ];
    await gate.admit(
      { op: "spawn", target, effects },
      { ...admitting, keep: false, sandbox: false, details: { ...admitting.details, ...details } },
    );
    return Outside.run(argv, this.#user.env, this.#signal, input);
  }

  async #withFile(content: Buffer | string, use: (file: string) => Promise<Finished>): Promise<Finished> {
    const folder = mkdtempSync(join(this.#scratch, "signing-"));
    try {
      writeFileSync(join(folder, "file"), content);
      return await use(join(folder, "file"));
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }
}
