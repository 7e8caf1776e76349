import { readFileSync } from "node:fs";
import { ApprovalQueue } from "../approvals/queue.ts";
import { Stops, stopMessage } from "../approvals/stops.ts";
import type { Pipeline } from "../gate/pipeline.ts";
import { effectOfSetting, isGitSetting, isInertHook } from "../git/folder.ts";
import { digestOf, entryAt, pathsIn } from "../os/entries.ts";
import { onDisk } from "../os/file-name.ts";
import { birthIdentity } from "../os/identity.ts";
import type { View } from "../sandbox/mounts/trees.ts";
import type { Workload } from "../sandbox/workload.ts";

const QUESTION =
  "It is protected and appeared while a command ran, and Ambit cannot tell who made it. " +
  "No call passes in this project until you approve it or remove it. Rejecting leaves both the file and the stop.";

/** A mount guards only existing paths. So a protected file that appears while a command runs stops its project. */
export class NewProtected {
  readonly #workload: Workload;
  readonly #view: View;
  readonly #pipeline: Pipeline;
  readonly #approved = new Set<string>();

  constructor(workload: Workload, view: View, pipeline: Pipeline) {
    this.#workload = workload;
    this.#view = view;
    this.#pipeline = pipeline;
  }

  /** Gives a sentence for each file that now stops the project. */
  async look(): Promise<string[]> {
    const appeared = (await this.#view.newlyProtected()).flatMap((path) =>
      isInertHook(path, true) && entryAt(path)?.isDirectory() ? pathsIn(path) : path,
    );
    const { stateFolder, policy, agent, session, cwd } = this.#pipeline;
    const { project } = policy;
    const [stops, queue] = [new Stops(stateFolder, project), new ApprovalQueue(stateFolder)];
    return appeared.flatMap((path) => {
      const stats = entryAt(path);
      if (!stats || this.#approved.has(path) || !this.#needsPerson(path, stats.isDirectory())) return [];
      const earlier = stops.inForce().find((stop) => stop.path === path);
      if (earlier) return stopMessage(earlier);
      // Every command that sees this file comes to the same id, so one answer serves them all.
      const id = digestOf([`${project}\0${path}\0${birthIdentity(stats)}`]).slice(0, 10);
      if (queue.isApproved(id)) {
        this.#approved.add(path);
        return [];
      }

      const reason = stopMessage({ id, path });
      const effect = { op: "write", target: path, verdict: "ask", rule: "stopped", reason: QUESTION } as const;
      stops.add({ id, path });
      queue.addStop({
        id,
        agent,
        session,
        project,
        cwd,
        op: "write",
        target: path,
        effects: [effect],
        reason: QUESTION,
      });
      const details = { reason, approvalId: id, call: this.#workload.permit.id };
      this.#pipeline.record({ op: "write", target: path, rule: "stopped", result: "denied", details });
      return reason;
    });
  }

  /** `git init` and `git clone` make a config that runs nothing, and hooks that are only samples. */
  #needsPerson(path: string, isFolder: boolean): boolean {
    const { policy } = this.#pipeline;
    if (!policy.path("write", path, isFolder).rule || this.#workload.permit.covers("write", path, isFolder))
      return false;
    // A new file with a secret's name has replaced nothing.
    if (policy.path("write", path, isFolder).rule?.presumed && policy.unpresumed("write", path).verdict === "allow")
      return false;
    if (!isGitSetting(path) || !entryAt(path)?.isFile()) return !isInertHook(path, false);
    return !effectOfSetting(path, undefined, readFileSync(onDisk(path))).target.endsWith("/HEAD");
  }
}
