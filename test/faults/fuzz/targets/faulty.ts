// Not a part of Ambit: a target with one fault of each kind, by which the tests see that the fuzzer finds them.
import { mustNotAllow } from "../oracle.ts";

const FAULTS = {
  throws: () => JSON.parse("{"),
  dies: () => process.exit(1),
  allows: () => mustNotAllow(true, "It has an X"),
  hoards() {
    for (const hoard = []; ; ) hoard.push(new Array(1 << 22).fill(0.5));
  },
  spins() {
    for (;;);
  },
  // It claims the time rather than spending it, so that the test does not depend on the machine.
  squares(text) {
    const user = text.split("X").length ** 2 * 10;
    process.cpuUsage = () => ({ user, system: 0 });
  },
};

export const open = () => (text, fault) => {
  if (text.includes("X")) FAULTS[fault](text);
  return "passed";
};
