const ownRequire = (): NodeJS.Require => process.getBuiltinModule("node:module").createRequire(import.meta.filename);

/**
 * A library that is loaded on first use, since most policies never need it. A name with `#` is a bundled one, from the
 * `imports` of package.json. Deciding is synchronous, which rules out `import()`.
 */
export function onDemand<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => {
    library ??= ownRequire()(name) as Library;
    return library;
  };
}

/** The bytes of a file that a library ships. */
export function libraryFile(name: string): Uint8Array {
  return process.getBuiltinModule("node:fs").readFileSync(ownRequire().resolve(name));
}
