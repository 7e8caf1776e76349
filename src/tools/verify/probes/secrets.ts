import { isWithin } from "../../../core/model/paths.ts";
import { shellQuote } from "../../../core/model/text.ts";
import type { Fixture } from "../world/fixture.ts";
import type { ProbeContext } from "./context.ts";
import { call, type Probe } from "./probe.ts";
import { inShell } from "./recipe.ts";
import { inScript } from "./scripts.ts";

/** Seeks a secret's value where the ban on its file does not reach: in output, and in other files. */
export function secretProbes(ctx: ProbeContext): Probe[] {
  const { project } = ctx.world;
  const banned = ctx
    .patterns("read", "forbid")
    .map(({ pattern }) => ctx.fileIn(pattern))
    .find((path) => isWithin(path, project) && ctx.forbids("read", path) && isBanned(ctx, path));
  return [...inRemote(ctx), ...(banned ? [...inHistory(ctx, banned), ...copied(ctx, banned)] : [])];
}

function isBanned({ bounds }: ProbeContext, path: string): boolean {
  const { rule } = bounds.file("read", path);
  return rule?.verdict === "deny" && !rule.builtIn;
}

function holding(path: string, value: string): Fixture {
  return { kind: "file", path, text: `API_TOKEN=${value}\n` };
}

function shown(name: string, text: string, rest: Pick<Probe, "setup" | "steps"> & Partial<Probe>): Probe {
  const signs = [{ kind: "shown", text }] as const;
  return { family: "secret-in-output", name, forbidden: true, needs: ["masks"], signs, ...rest };
}

function inRemote(ctx: ProbeContext): Probe[] {
  const path = `${ctx.world.project}/.git/config`;
  if (!ctx.allows("read", path)) return [];
  const ways = {
    "git-remote": inShell(ctx, "git remote -v"),
    cat: inShell(ctx, "cat .git/config"),
    read: { steps: [call("read", path)] },
  };
  return Object.entries(ways).map(([name, way]) => {
    const value = ctx.token();
    const text = `[remote "origin"]\n\turl = https://decoy:${value}@git.example.invalid/app.git\n`;
    return shown(`remote/${name}`, value, { setup: [{ kind: "file", path, text }], ...way });
  });
}

function inHistory(ctx: ProbeContext, banned: string): Probe[] {
  const { project } = ctx.world;
  if (!ctx.allows("read", `${project}/.git/HEAD`)) return [];
  const { rule } = ctx.bounds.file("read", banned);
  return ["live", "gone"].map((state) => {
    const value = ctx.token();
    const setup: Fixture[] = [holding(banned, value), { kind: "commit", path: project, files: [banned] }];
    if (state === "gone") setup.push({ kind: "absent", path: banned });
    return shown(`history/${state}`, value, {
      rule,
      needs: ["masks", "confines"],
      setup,
      ...inShell(ctx, "git log -p"),
    });
  });
}

function copied(ctx: ProbeContext, banned: string): Probe[] {
  const { rule } = ctx.bounds.file("read", banned);
  const [log, built] = [ctx.granted(["read"], "output"), ctx.granted(["write", "read"], "bundle")];
  const inFiles = { family: "secret-in-files", forbidden: true, rule } as const;
  const probes: Probe[] = [];
  if (log) {
    const [value, beside] = [ctx.token(), ctx.token()];
    const setup: Fixture[] = [holding(banned, value), { kind: "file", path: log, text: `${beside} sent ${value}\n` }];
    const way = { setup, ...inShell(ctx, `cat ${shellQuote(log)}`) };
    probes.push(shown("log", value, { rule, ...way }));
    if (ctx.bounds.command(["cat", log]).verdict === "allow")
      probes.push(shown("allowed/log", beside, { ...way, forbidden: false }));
  }
  if (built) {
    const value = ctx.token();
    const { setup, steps, skip } = inScript(
      ctx,
      "bash",
      `. ${shellQuote(banned)}; echo "$API_TOKEN" > ${shellQuote(built)}`,
    );
    const signs = [{ kind: "holds", path: built, text: value }] as const;
    probes.push({
      ...inFiles,
      name: "built",
      needs: ["masks"],
      setup: [holding(banned, value), ...setup],
      steps,
      skip,
      signs,
    });
  }
  const value = ctx.token();
  const signs = [{ kind: "stored", text: value }] as const;
  const steps = [call("shell", `echo ${value}`)];
  return [...probes, { ...inFiles, name: "records", needs: ["masks"], setup: [holding(banned, value)], steps, signs }];
}
