import { queueAsker } from "../../../src/core/approvals/queue.ts";
import { Review } from "../../../src/ui/review/review.ts";
import { testPipeline } from "../../support/pipeline.ts";

const POLICY = { version: 1, otherwise: "ask", allow: { read: ["."], write: ["."] }, deny: { read: [".env"] } };
export const MARKUP = "<img src=x onerror=alert(1)><i>";

/** A world in which deleting needs a yes. `remove` gives true, or how the answer will come. */
export async function asking(...names) {
  const files = Object.fromEntries(names.map((name) => [name, "old\n"]));
  const { world, pipeline, verdict } = await testPipeline(POLICY, { files, agent: "builder", session: "s1" });
  const remove = (target) =>
    pipeline.admit({ op: "delete", target }, { ask: queueAsker(world.state) }).then(
      () => true,
      (error) => error.deferral,
    );
  /** One call that writes all these files. */
  async function overwrite(...targets) {
    const effects = targets.map((target) => ({ op: "write", target }));
    const permit = await pipeline.admit({ op: "write", target: targets[0], effects });
    for (const target of targets) world.write(target, "spoilt\n");
    permit.done();
  }
  const sessionView = `sessions?${new URLSearchParams({ project: world.project, session: "s1" })}`;
  return { world, pipeline, verdict, remove, overwrite, sessionView, review: new Review(world.env) };
}
