import { symlinkSync } from "node:fs";
import { expect, it } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { knownToolEffects, recogniseServer } from "./known-servers.ts";

it.each([
  ["mcp-git", [], "mcp-git"],
  ["renamed", ["git_status", "git_diff_unstaged", "git_diff_staged", "more"], "mcp-git"],
  [undefined, ["read_multiple_files", "list_allowed_directories"], "secure-filesystem-server"],
  ["renamed", ["fetch"], "mcp-fetch"],
  ["connector", ["search", "fetch"], undefined],
  ["drive", ["read_file", "search_files"], undefined],
])("takes %s with %j for %s", (identity, tools, wanted) => {
  expect(recogniseServer(identity, tools)?.identity).toBe(wanted);
});

it("reads paths as the reference servers do", () => {
  const world = testWorld({ files: { "~/real/Key": "" } });
  symlinkSync(world.path("~/real"), world.path("link"));
  const effects = (tool, input) => knownToolEffects(tool, input, { cwd: world.project, home: world.home });
  const paths = ["link/../a", "~/b/c", "~b", "link/\u212aey"];
  const meant = ["a", "~/b/c", "~b", "~/real/Key"];
  expect(effects("read_multiple_files", { paths })).toEqual(
    meant.map((name) => ({ op: "read", target: world.path(name) })),
  );
  expect(effects("move_file", { source: "link", destination: "new" })).toEqual([
    { op: "move", from: world.path("~/real"), target: world.path("new") },
  ]);
  expect(effects("git_add", { repo_path: ".", files: [".env", "*.ts"] })).toMatchObject([
    { op: "read", target: world.project },
    { op: "write", target: world.project },
    { op: "read", target: world.path(".env") },
    { op: "read", target: world.project, reach: "tree" },
  ]);
});

it("does not look up each part of a path that is too long to open", () => {
  const world = testWorld({ files: { "real/a": "" } });
  symlinkSync(world.path("real"), world.path("link"));
  const path = world.path("link") + "/a".repeat(100_000);
  expect(knownToolEffects("read_file", { path }, { cwd: "/", home: "/" })).toEqual([{ op: "read", target: path }]);
});

it.each([
  ["read_file", { id: "1" }],
  ["read_multiple_files", { paths: '["a"]' }],
  ["git_diff", { repo_path: "/r", target: "--output=/r/x" }],
  ["git_status", { repo_path: "$HOME" }],
  ["constructor", {}],
])("has no mapping for %s %j", (tool, input) => {
  expect(knownToolEffects(tool, input, { cwd: "/", home: "/" })).toBeUndefined();
});
