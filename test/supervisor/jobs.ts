import { expect } from "vitest";
import { awaitFile, eventually, QUIET } from "./scene.ts";

export const MANIFEST = JSON.stringify({ scripts: { start: "bash job.sh" } });
/** The ways to start `job.sh` as something that may never end. */
export const JOBS = {
  "&": ["bash job.sh >/dev/null 2>&1 &"],
  "a server's name": ["npm start"],
  "--background": ["bash job.sh", "--background"],
};

/** Starts a `job.sh` made by `job`. Gives the function that ends it. */
export async function startJob(scene, [text, ...options]) {
  let result = QUIET;
  const call = scene.run(text, ...options).then((ended) => (result = ended));
  await eventually(() => scene.world.exists("started") || result.status !== 0).toBe(true);
  expect(result.status, result.stderr).toBe(0);
  if (text.endsWith("&")) await call;
  return async () => {
    await scene.person("touch go");
    await eventually(() => scene.world.exists("ended")).toBe(true);
    await call;
    // Whatever Ambit does about a job, it has done by the end of the session's next call.
    await scene.run("true");
  };
}

/** The text of a `job.sh` that does one thing at its start, and another when it is told to end. */
export const job = (before = "true", after = "true") =>
  `${before}; touch started; ${awaitFile("go")}; ${after}; touch ended`;
