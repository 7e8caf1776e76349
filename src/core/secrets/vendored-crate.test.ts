import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { testWorld } from "../../../test/support/world.ts";
import { digestOf } from "../os/entries.ts";
import { isOfVendoredCrate } from "./vendored-crate.ts";

test("a crate's list opens the files that it has right, and is good for one guess", () => {
  const world = testWorld({ files: { "vendor/a/.envrc": "use nix", "vendor/a/.env": "PIN=2", "vendor/a/b.key": "k" } });
  const list = (guess) => {
    const files = { ".envrc": digestOf(["use nix"]), ".env": digestOf([guess]) };
    world.write("vendor/a/.cargo-checksum.json", JSON.stringify({ files }));
    return [".envrc", ".env", "b.key"].filter((name) => {
      const path = world.path(`vendor/a/${name}`);
      return isOfVendoredCrate(path, statSync(path), world.state);
    });
  };
  expect([list("PIN=1"), list("PIN=2")]).toEqual([[".envrc"], [".envrc"]]);
});
