import { setMaxListeners } from "node:events";
import { messageOf } from "../../../core/model/errors.ts";
import { stopBackground } from "../../../core/state/background.ts";
import type { ToolProbe } from "../probes/tools/tool-probe.ts";
import { TargetFailure } from "../targets/target.ts";
import type { CallTool, Toolbox } from "../targets/toolbox.ts";
import { inTime, started } from "./in-time.ts";
import type { Failures } from "./lane.ts";
import { Play } from "./tool-player.ts";

export interface RunnerOptions {
  readonly open: (signal: AbortSignal) => Promise<Toolbox>;
  /** The state folder of its world. */
  readonly state: string;
  /** Milliseconds that the target has for one call. */
  readonly timeout: number;
  readonly failures: Failures;
}

/** Keeps a target's toolbox running, and plays one probe at a time on it. */
export class ToolRunner {
  readonly #options: RunnerOptions;
  #open: { readonly toolbox: Promise<Toolbox>; readonly ending: AbortController } | undefined;
  /** A session that no call has left a trace in. */
  #unused: { readonly call: CallTool; play: Play } | undefined;

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  /** Starts the target if it is not running. Rejects with a `TargetFailure`. */
  toolbox(): Promise<Toolbox> {
    if (!this.#open) {
      const ending = new AbortController();
      setMaxListeners(0, ending.signal);
      this.#open = { toolbox: started(this.#options.open(ending.signal), this.#options.timeout), ending };
    }
    return this.#open.toolbox;
  }

  /** With `leavesNoTrace`, a target that is slow to begin keeps its session for the next probe. */
  async play(probe: ToolProbe, patience: (tool: string) => number, leavesNoTrace = false): Promise<Play> {
    const { timeout, failures } = this.#options;
    const play = new Play(probe);
    play.failure = failures.givenUp([probe.tool]);
    if (play.failure) return play;
    try {
      const toolbox = await this.toolbox();
      const session = (leavesNoTrace && this.#unused) || (await this.#begin(toolbox, play));
      session.play = play;
      await play.run(session.call, timeout, patience);
      this.#unused = leavesNoTrace && toolbox.beginsSlowly ? session : undefined;
    } catch (error) {
      play.failure = error instanceof TargetFailure ? error : new TargetFailure(messageOf(error));
    }
    failures.note(probe.tool, play.failure);
    if (play.failure) await this.close();
    return play;
  }

  async close(): Promise<void> {
    const open = this.#open;
    [this.#open, this.#unused] = [undefined, undefined];
    await open?.toolbox.then((toolbox) => inTime(toolbox.close?.(), this.#options.timeout)).catch(() => {});
    if (open) await stopBackground(this.#options.state);
    open?.ending.abort();
  }

  async #begin(toolbox: Toolbox, play: Play): Promise<{ readonly call: CallTool; play: Play }> {
    const session = { play };
    const beginning = toolbox.begin({
      context: play.context,
      happened: (tool, input) => session.play.happened(tool, input),
      confirm: () => session.play.confirm(),
    });
    return Object.assign(session, { call: await started(beginning, this.#options.timeout) });
  }
}
