/**
 * A bundled library that is loaded on first use, since most policies never need it. `name` is one of the `imports`
 * in package.json. Deciding is synchronous, which rules out `import()`.
 */
export function onDemand<Library>(name: `#${string}`): () => Library {
  let library: Library | undefined;
  return () => {
    library ??= process.getBuiltinModule("node:module").createRequire(import.meta.filename)(name) as Library;
    return library;
  };
}
