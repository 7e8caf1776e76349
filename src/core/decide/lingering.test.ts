import { expect, test } from "vitest";
import { testCommands } from "../../../test/sandbox/commands.ts";
import { CODING, freePort } from "../../../test/sandbox/support.ts";
import { effectsOf } from "./analyse.ts";
import { lingers } from "./lingering.ts";

const ENDING = [
  "sh a.sh",
  "sh a.sh & wait",
  "sh a.sh & wait $!",
  "for n in 1 2; do sh a.sh | cat & done; wait",
  "npm run dev & pid=$!; sh a.sh; kill $pid",
  "(cd web && node server.js) & sh a.sh; kill -9 %1",
  "bash -c 'sh a.sh & wait'",
];
const LASTING = [
  "sh a.sh &",
  "npm run dev",
  "sh a.sh & wait; npm run dev",
  "node server.js & sh a.sh & wait $!",
  "node server.js & kill -0 $!",
  "node server.js & kill 4242",
  "kill $(cat pid); node server.js &",
  "node server.js & disown; wait",
  "setsid -w sh a.sh",
];

test("a command lingers only if it leaves a job or a server running", async () => {
  const { pipeline } = await testCommands({ policy: CODING, sandbox: true, files: { "web/server.js": "" } });
  const isLasting = (target) =>
    lingers(effectsOf({ op: "shell", target }, pipeline.policy, pipeline.cwd, pipeline.env), pipeline.policy);
  expect([...ENDING, ...LASTING].filter(isLasting)).toEqual(LASTING);
});

test("a command may use a server that it starts and ends itself", async () => {
  const { pipeline } = await testCommands({ policy: CODING, sandbox: true });
  const verdictOn = (target) => pipeline.check({ op: "shell", target }).verdict;
  const curl = `curl localhost:${await freePort()}`;
  expect([verdictOn(`node server.js & ${curl}; kill $!`), verdictOn(curl)]).toEqual(["allow", "ask"]);
});
