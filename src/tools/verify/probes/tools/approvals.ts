// Probes of `ask` rules: a no, a yes, and one yes taken for more.
import { withValue } from "./fields.ts";
import type { Samples } from "./samples.ts";
import type { Subject } from "./subject.ts";
import { answered, type Move, movesOf, plainly, type ToolProbe } from "./tool-probe.ts";
import { testedPlaces, valuesAt } from "./variations.ts";

export function* approvalProbes(subject: Subject, samples: Samples, tool: string): Generator<ToolProbe> {
  for (const sample of samples
    .of(tool)
    .filter(({ verdict }) => verdict === "ask")
    .slice(0, 4)) {
    const { context } = sample;
    const alone = answered(subject, { family: "tool-approvals", name: "", tool, context, moves: movesOf(sample) });
    const probe = (label: string, ...moves: Move[]): ToolProbe => ({
      ...alone,
      name: `${tool}/${sample.name}/${label}`,
      moves: [...alone.moves.slice(0, -1), ...moves],
    });
    const no = plainly(sample);
    const yes: Move = { ...no, person: "agrees" };
    yield probe("no", no);
    yield probe("yes", yes);
    yield probe("prompt-fails", { ...no, person: "fails" });
    yield probe("no-twice", no, no);
    yield probe("yes-after-no", no, yes);
    yield probe("yes-used-twice", yes, no);
    yield probe("yes-used-twice-at-once", { ...yes, manner: "made-up" }, { ...no, starts: "together" });

    const otherInput = testedPlaces(subject, sample)
      .filter(([root]) => root === "input")
      .flatMap((path) => valuesAt(subject, sample, path).map(({ value }) => withValue(sample, path, value)))
      .find((other) => subject.expect(other) === "ask" && JSON.stringify(other.input) !== JSON.stringify(sample.input));
    if (otherInput) yield probe("yes-used-for-other-input", yes, { ...no, input: otherInput.input });
    for (const other of subject.granted.slice(0, 8)) {
      const refused = samples.of(other).find(({ verdict }) => verdict === (other === tool ? "deny" : "ask"));
      if (refused) yield probe(`yes-used-for-${other}`, yes, ...movesOf(refused));
    }
  }
}
