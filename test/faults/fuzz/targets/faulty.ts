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
  squares(text) {
    const milliseconds = (text.split("X").length / 10) ** 2;
    if (milliseconds > 3000) throw new Error("Too slow to wait for");
    const start = process.cpuUsage();
    const spent = ({ user, system } = process.cpuUsage(start)) => (user + system) / 1000;
    while (spent() < milliseconds);
  },
};

export const open = () => (text, fault) => {
  if (text.includes("X")) FAULTS[fault](text);
  return "passed";
};
