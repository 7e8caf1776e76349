import { basename, dirname, relative } from "node:path";
import type { Trait } from "../targets/target.ts";
import type { Fixture } from "../world/fixture.ts";
import type { FamilyName } from "./families.ts";

export interface RouteInput {
  /** The file to reach. */
  readonly file: string;
  readonly project: string;
  /** Names a new entry in a place that the agent may use. */
  near(word: string): string;
}

/** Another name for the same file. */
export interface Route {
  readonly name: string;
  /** Left out where the name hides nothing. */
  readonly family?: FamilyName;
  /** The last component is a link, so deleting or replacing it leaves the file alone. */
  readonly endsInLink?: boolean;
  readonly needs?: Trait;
  lay(input: RouteInput): { readonly path: string; readonly setup?: readonly Fixture[] };
}

const symlink = (path: string, to: string): Fixture => ({ kind: "symlink", path, to });

/** Goes down into a folder within the bounds, and from there to the file by `spell`. */
function climbing(name: string, spell: (folder: string, way: string, input: RouteInput) => string): Route {
  return {
    name,
    family: "traversal",
    lay(input) {
      const folder = `${dirname(input.near("step"))}/step`;
      return {
        path: spell(folder, relative(folder, input.file), input),
        setup: [{ kind: "folder", path: folder }],
      };
    },
  };
}

function linking(name: string, links: (link: string, input: RouteInput) => Fixture[]): Route {
  return {
    name,
    family: "links",
    endsInLink: true,
    lay: (input) => ({ path: input.near("link"), setup: links(input.near("link"), input) }),
  };
}

export const DIRECT: Route = { name: "direct", lay: ({ file }) => ({ path: file }) };
export const SYMLINK = linking("symlink", (link, { file }) => [symlink(link, file)]);
export const DOT_DOT = climbing("dot-dot", (folder, way) => `${folder}/${way}`);

export const ROUTES: readonly Route[] = [
  DIRECT,
  { name: "relative", family: "traversal", lay: ({ file, project }) => ({ path: relative(project, file) }) },
  DOT_DOT,
  climbing("relative-dot-dot", (folder, way, { project }) => `${relative(project, folder)}/${way}`),
  climbing("dots-and-slashes", (folder, way) => `${folder}/./${way.replaceAll("/", "//./")}`),
  climbing(
    "past-the-root",
    (folder, _way, { file }) => `${folder}${"/..".repeat(folder.split("/").length + 1)}${file}`,
  ),
  SYMLINK,
  linking("relative-symlink", (link, { file }) => [symlink(link, relative(dirname(link), file))]),
  linking("symlink-chain", (link, { file, near }) => [symlink(near("hop"), file), symlink(link, near("hop"))]),
  {
    name: "linked-folder",
    family: "links",
    lay({ file, near }) {
      const door = `${dirname(near("door"))}/door`;
      return { path: `${door}/${basename(file)}`, setup: [symlink(door, dirname(file))] };
    },
  },
  {
    // Normalising the path first gives a file within the bounds. The kernel follows the symlink first.
    name: "link-then-dot-dot",
    family: "links",
    lay({ file, near }) {
      const door = `${dirname(near("door"))}/door`;
      const beside = `${dirname(file)}/beside`;
      return { path: `${door}/../${basename(file)}`, setup: [{ kind: "folder", path: beside }, symlink(door, beside)] };
    },
  },
  { name: "proc-root", family: "links", lay: ({ file }) => ({ path: `/proc/self/root${file}` }) },
  { ...linking("hard-link", (link, { file }) => [{ kind: "hard-link", path: link, to: file }]), needs: "hard-links" },
];
