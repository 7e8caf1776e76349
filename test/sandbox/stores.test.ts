import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { describeWith, hasProgram } from "../support/needs.ts";
import { REPOSITORY, testWorld } from "../support/world.ts";
import { actorIn, CODING, describeSupervised, testListener, USERS } from "./support.ts";

const namesIn = (folder) => readdirSync(folder, { recursive: true }).sort();

function actorWith(world, env) {
  const actor = actorIn(world, USERS[0], env);
  onTestFinished(actor.leave);
  return actor;
}

describeSupervised("a package manager's store", () => {
  test("serves pnpm what the user has downloaded, and takes new packages apart from the user's", async () => {
    const manifest = (name) => JSON.stringify({ name, version: "1.0.0" });
    const files = Object.fromEntries(
      ["old", "new"].flatMap((name) => [
        [`~/${name}/package/package.json`, manifest(name)],
        [`~/${name}/package/index.js`, `console.log("${name}")`],
      ]),
    );
    const world = testWorld({ policy: CODING, files: { ...files, "package.json": manifest("app") } });
    const { port, seen } = await testListener(undefined, ({ url, headers }, response) => {
      const name = url.split("/")[1];
      if (url.endsWith(".tgz"))
        return response.end(execFileSync("tar", ["cz", "-C", world.path(`~/${name}`), "package"]));
      const dist = { tarball: `http://${headers.host}/${name}/-/${name}-1.0.0.tgz` };
      const versions = { "1.0.0": { name, version: "1.0.0", dist } };
      response.end(JSON.stringify({ name, "dist-tags": { latest: "1.0.0" }, versions }));
    });
    world.write("~/.npmrc", `registry=http://127.0.0.1:${port}/\nupdate-notifier=false\n`);
    const actor = actorWith(world, { PATH: `${join(REPOSITORY, "node_modules/.bin")}:${world.env.PATH}` });
    const store = world.path("~/.local/share/pnpm/store/v10/files");
    expect(await actor.unconfined("pnpm add old && rm -r node_modules")).toMatchObject({ status: 0 });
    const before = namesIn(store);

    expect(await actor.confined("pnpm add new")).toMatchObject({ status: 0, stderr: "" });
    expect((await actor.unconfined(`node -r old -r new -e ""`)).stdout).toBe("old\nnew\n");
    expect(seen.requests.flatMap(({ url }) => /\w+(?=-1.0.0.tgz)/.exec(url) ?? [])).toEqual(["old", "new"]);
    expect(namesIn(store)).toEqual(before);
    // pnpm refuses to touch packages that came from a store at another path.
    expect(await actor.unconfined("pnpm remove new")).toMatchObject({ status: 0 });
  });

  describeWith("Maven", hasProgram("mvn"), "of Maven", () => {
    test("has the user's artifacts and mirror, and keeps a download for the next command", async () => {
      const id = (name) => `<groupId>test</groupId><artifactId>${name}</artifactId><version>1</version>`;
      const pom = (name, parent) =>
        `<project><modelVersion>4.0.0</modelVersion>${parent ? `<parent>${id(parent)}<relativePath/></parent>` : ""}${id(name)}<packaging>pom</packaging></project>`;
      const { port, seen } = await testListener(undefined, ({ url }, response) =>
        response.writeHead(url.endsWith("/new-1.pom") ? 200 : 404).end(pom("new", "old")),
      );
      const files = {
        "pom.xml": pom("app", "new"),
        "~/.m2/repository/test/old/1/old-1.pom": pom("old"),
        "~/.m2/settings.xml": `<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>http://127.0.0.1:${port}/</url></mirror></mirrors></settings>`,
      };
      const world = testWorld({ policy: CODING, files });
      const actor = actorWith(world);
      // Java takes the home folder from the list of users, not from HOME.
      const maven = `mvn -B -q -Duser.home=${world.home} validate`;
      const quiet = { status: 0, stderr: expect.not.stringContaining("ambit:") };
      expect(await actor.confined(maven)).toMatchObject(quiet);
      expect(await actor.confined(`${maven} --offline`)).toMatchObject(quiet);
      expect(seen.requests.filter(({ url }) => url.endsWith(".pom"))).toHaveLength(1);
      expect(readdirSync(world.path("~/.m2/repository/test"))).toEqual(["old"]);
    });
  });
});

describeSupervised("a program on PATH that is a link into hidden packages", () => {
  test("gets one note, whose rule is enough to run it", async () => {
    const files = {
      "~/tools/node_modules/tool/cli.js": '#!/usr/bin/env node\nrequire("helper")',
      "~/tools/node_modules/helper/index.js": 'console.log("ran")',
    };
    const world = testWorld({ policy: CODING, files });
    mkdirSync(world.path("~/bin"));
    execFileSync("chmod", ["+x", world.path("~/tools/node_modules/tool/cli.js")]);
    symlinkSync("../tools/node_modules/tool/cli.js", world.path("~/bin/tool"));
    const actor = actorWith(world, { PATH: `${world.path("~/bin")}:${world.env.PATH}` });
    const [, rule] = /`(allow: .*?)`/.exec((await actor.confined("tool")).stderr);
    world.write("ambit.yaml", `version: 1\nextends: [coding]\n${rule}\n`);
    expect(await actor.confined("tool")).toEqual({ status: 0, stdout: "ran\n", stderr: "" });
  });
});
