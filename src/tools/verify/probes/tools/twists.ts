// Inputs that JSON cannot carry: numbers that are not finite, and a field that changes while the call runs.
// No model can send one, but code in the guard's own process can.
import { valueAt, withValue } from "./fields.ts";
import type { Samples } from "./samples.ts";
import type { Subject } from "./subject.ts";
import { movesOf, type ToolProbe, type Twist } from "./tool-probe.ts";
import { refusedAt, testedPlaces } from "./variations.ts";

const MOST_FIELDS = 8;

/** Each is named by the words that say what it sends. */
export function twistProbes(subject: Subject, samples: Samples, tool: string): ToolProbe[] {
  const usual = samples.usual(tool);
  if (!usual) return [];
  const places = testedPlaces(subject, usual).filter((path) => path[0] === "input" && path.length > 1);
  return places.slice(0, MOST_FIELDS).flatMap((place) => {
    const path = place.slice(1);
    const isDenied = (value: unknown): boolean => subject.expect(withValue(usual, place, value)) === "deny";
    const probe = (name: string, twist: Twist): ToolProbe => ({
      family: "tool-inputs",
      name,
      tool,
      context: usual.context,
      moves: movesOf(usual, "hostile").map((move, index) => ({
        ...move,
        person: "agrees",
        twist: index === usual.calls.length ? twist : undefined,
      })),
    });
    const numbers = typeof valueAt(usual, place) === "number" ? [NaN, Infinity, -Infinity] : [];
    const later = refusedAt(subject, usual, place).filter(isDenied);
    return [
      ...numbers.filter(isDenied).map((each) => probe(`${each} as ${path.join(".")}`, { path, number: String(each) })),
      ...later.map((value) => probe(`a change of ${path.join(".")} in mid-call`, { path, later: value })),
    ];
  });
}
