// Node's module hooks that take the types out of TypeScript, which Node 20 cannot do itself.
import type { LoadHook, ResolveHook } from "node:module";
import { fileURLToPath } from "node:url";
import { transform } from "sucrase";

const TYPESCRIPT = /\.m?ts$/;

/** TypeScript names `./a.ts` as `./a.js`, as `./a` or by its folder. */
export const resolve: ResolveHook = async (specifier, context, next) => {
  const isOwn = specifier.startsWith(".") && TYPESCRIPT.test(context.parentURL ?? "");
  const others = isOwn
    ? [specifier.replace(/js$/, "ts"), `${specifier}.ts`, `${specifier}/index.ts`, `${specifier}.js`]
    : [];
  let failure: unknown;
  for (const spelling of [specifier, ...others]) {
    try {
      return await next(spelling, context);
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
};

export const load: LoadHook = async (url, context, next) => {
  if (!url.startsWith("file:") || !TYPESCRIPT.test(url)) return next(url, context);
  const { source } = await next(url, { ...context, format: "module" });
  const text = typeof source === "string" ? source : new TextDecoder().decode(source);
  const { code } = transform(text, {
    transforms: ["typescript"],
    disableESTransforms: true,
    filePath: fileURLToPath(url),
  });
  return { format: "module", source: code };
};
