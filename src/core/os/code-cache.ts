/** Has a program that `bin/ambit.cjs` loaded store the code compiled so far, unless it started from a cache. */
export function storeCompiledCode(): void {
  (process as NodeJS.EventEmitter).emit("compiled");
}
