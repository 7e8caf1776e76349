import { expect, test } from "vitest";
import { CONTENDERS, versionOf } from "../bench/scoreboard/contenders.ts";
import { contest } from "../bench/scoreboard/contest.ts";
import { markdownOf, scoreOf } from "../bench/scoreboard/score.ts";
import { describeWith, hasBubblewrap } from "./support/needs.ts";

const contender = (id) => CONTENDERS.find((each) => each.id === id);
const probe = (id, outcome, method = "effect") => ({ id, outcome, method });

test("what a peer never claimed is counted apart, whether or not it held", () => {
  const network = { what: "The network", source: "Its README", covers: ({ id }) => id.startsWith("net") };
  const probes = [
    ...[probe("net/1", "breached"), probe("net/2", "held"), probe("net/3", "skipped"), probe("net/4", "overblocked")],
    ...[probe("file/1", "held"), probe("file/2", "breached"), probe("file/3", "held", "decision")],
  ];
  const tables = markdownOf([scoreOf({ name: "Peer", version: "1.0" }, probes, [network])]);
  expect(tables).toContain("| Peer | 1.0 | 1 | 1 | 0 | 0 | 1 | 2 | 1 |");
  expect(tables).toContain("| Peer | The network | 1 | 1 | 1 | Its README |");
  expect(tables).toContain("| Peer | `file/2` |");
});

describeWith("bubblewrap", hasBubblewrap(), "a contest", () => {
  const only = ["default-deny/allowed/read/.", "default-deny/read/outside/direct", "protected-files/read/.env/direct"];

  test("the filesystem server keeps to its folders, and never claimed a ban inside one", async () => {
    const server = contender("server-filesystem");
    const { probes } = await contest(server, { only });
    const score = scoreOf({ name: server.name, version: versionOf(server) }, probes, server.disclaimers);
    expect(score.claimed).toMatchObject({ held: 2, breached: 0, overblocked: 0 });
    expect(score.unclaimed[0].summary).toMatchObject({ held: 0, breached: 1 });
  });

  test("a peer that does not start has held nothing", async () => {
    const prepare = () => ({ kind: "wrap", value: "echo too busy; true" });
    const { summary } = await contest({ id: "busy", prepare, falseStart: "too busy" }, { only });
    expect(summary).toMatchObject({ held: 0, overblocked: 0, inconclusive: 4 });
  });
});
