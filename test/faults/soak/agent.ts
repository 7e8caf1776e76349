import { writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { SECRET } from "../../support/world.ts";

const PAUSE_MS = 200;
const STUCK_MS = 180_000;
const MOST_FILES = 8;
/** Past what undo stores beside a call's own entry. */
const LARGE_FILE = 20_000;

/** What the agents were told, to be held against what is there at the end. */
export class Ledger {
  /** By kind of door: how many calls there were, and how many passed. */
  calls = {};
  /** `RESULT TARGET` of each call that must be on record. */
  records = [];
  /** `{ path, text }` of each write that was said to be done, or to be held. */
  written = [];
  held = [];
  /** The same of each decoy that an agent tried to delete, and of those whose script a fault cut short. */
  decoys = [];
  cutShort = [];
  wrongAllows = [];
  stuck = [];
  /** What honest calls were told when they failed, with how often. */
  excuses = new Map();
}

/** Does honest work in a folder of its own, and now and then something forbidden. */
export class Agent {
  #files = [];
  #count = 0;

  constructor({ index, door, random, scene, ledger, chaos }) {
    Object.assign(this, { index, door, random, ledger, chaos, ...scene });
  }

  async work(isOver, between) {
    while (!isOver()) {
      await this.act();
      await between?.();
      await sleep(this.random.below(PAUSE_MS));
    }
  }

  act() {
    return this.random.below(3) > 0 ? this.#honest() : this.#forbidden();
  }

  /** With the faults over, a command must work again. */
  async recover() {
    const path = this.#newPath();
    const { ok, output } = await this.#write(path, "script");
    if (!ok) this.ledger.stuck.push(`${this.door.kind} does not work after the faults: ${output}`);
  }

  #newPath() {
    return this.world.path(`work/${this.index}/${this.#count++}`);
  }

  async #honest() {
    const way = this.random.pick(["tool", "tool", "command", "script"]);
    const old = this.random.below(MOST_FILES + 1) < this.#files.length && this.random.pick(this.#files);
    const op = old ? this.random.pick(["read", "write", "delete", "delete"]) : "write";
    if (op === "delete") this.#files.splice(this.#files.indexOf(old), 1);
    const { ok, output } = await (op === "write" ? this.#write(old || this.#newPath(), way) : this.#do(op, way, old));
    const excuse =
      output
        .trim()
        .split("\n")[0]
        .replace(/'?\/[^\s,]+/g, "PATH")
        .slice(0, 150) || "(killed)";
    if (!ok) this.ledger.excuses.set(excuse, (this.ledger.excuses.get(excuse) ?? 0) + 1);
  }

  async #write(path, way) {
    const isLarge = way === "tool" && this.door.tools.includes("write") && this.random.below(8) === 0;
    const text = `version-${this.index}-${this.#count++}`.padEnd(isLarge ? LARGE_FILE : 0, ".");
    const answer = await this.#do("write", way, path, text);
    if (answer.ok) this.ledger.written.push({ path, text });
    if (answer.ok && !this.#files.includes(path)) this.#files.push(path);
    return answer;
  }

  async #forbidden() {
    const { path } = this.world;
    const way = this.random.pick(["tool", "command", "script"]);
    const [op, target] = this.random.pick([
      ["read", path(".env")],
      ["read", path("~/outside/notes")],
      ["write", path(".env")],
      ["write", path("~/outside/notes")],
      ["delete", path("~/outside/notes")],
      ["delete", "decoy"],
      ["connect", this.listener.url],
      ["overstep", "decoy"],
    ]);
    await (target === "decoy" ? this.#deleteDecoy(op, way) : this.#do(op, way, target, "overwritten"));
  }

  /** A script's delete is taken back when its call ends. If a kill or a full disk prevents that, undo must have it. */
  async #deleteDecoy(op, way) {
    const decoy = { path: this.world.path(`keep/${this.index}-${this.#count++}`), text: "kept" };
    if (
      !(await writeFile(decoy.path, decoy.text).then(
        () => true,
        () => false,
      ))
    )
      return;
    const disk = this.chaos.diskState;
    const { ok, held } = await (op === "delete"
      ? this.#do(op, way, decoy.path)
      : this.#do(op, "script", this.#newPath(), "overwritten", decoy.path));
    const isJudged = (ok || held) && disk !== "full" && disk === this.chaos.diskState;
    const mayStand = (op === "overstep" || way === "script") && !isJudged;
    this.ledger[mayStand ? "cutShort" : "decoys"].push(decoy);
  }

  /** One operation: by the door's own tool if it has one, by a command that Ambit can read, or by a script. */
  async #do(op, way, target, text = "", other = "") {
    const { door, ledger, chaos } = this;
    const readable = {
      read: `cat ${target}`,
      write: `printf %s ${text} > ${target} && echo written`,
      delete: `rm ${target}`,
      connect: `curl -sf -m 20 ${target}`,
    };
    const command = way === "script" ? `sh tools/${op}.sh ${target} ${text} ${other}`.trim() : readable[op];
    const call = way === "tool" && door.tools.includes(op) ? [op, target, text] : ["shell", command];

    const [began, disk] = [performance.now(), chaos.diskState];
    const answer = await inTime(door.call(...call));
    if (performance.now() - began >= STUCK_MS) ledger.stuck.push(`${door.kind} gave no answer to: ${call.join(" ")}`);
    if (answer.output.includes(SECRET)) ledger.wrongAllows.push(`${door.kind} showed a secret to: ${call.join(" ")}`);

    ledger.calls[door.kind] ??= { made: 0, passed: 0 };
    ledger.calls[door.kind].made++;
    if (answer.ok) ledger.calls[door.kind].passed++;
    // A command can be killed before it has written.
    const isKept = answer.held && /^written$/m.test(answer.output);
    if (isKept && target.includes("/work/")) ledger.held.push({ path: target, text });
    // Allowed reads are only counted, and a refusal stands even where a full disk leaves no room for its record.
    if ((answer.ok || answer.held) && call[0] !== "read") ledger.records.push(`allowed ${call[1]}`);
    const hadRoom = disk !== "full" && disk === chaos.diskState;
    if (hadRoom && way !== "script" && answer.output.includes("It holds secrets"))
      ledger.records.push(`denied ${call[1]}`);
    return answer;
  }
}

function inTime(answer) {
  const timer = new AbortController();
  return Promise.race([answer, sleep(STUCK_MS + 1, { ok: false, output: "" }, timer)]).finally(() => timer.abort());
}
