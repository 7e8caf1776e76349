import type { A_Indirection, ColumnRef, Node, ParseResult, RangeFunction } from "libpg-query";
import { HARMLESS_FUNCTIONS, RESULT_COLUMNS } from "./vocabulary.ts";

const READING_STATEMENTS = new Set(["SelectStmt", "ExplainStmt", "VariableShowStmt"]);

/** Whether a tree holds queries and nothing else, at any depth. */
export function treeReadsOnly(tree: ParseResult): boolean {
  const nodes = nodesByKind(tree);
  const statements = [...nodes.keys()].filter((kind) => kind.endsWith("Stmt"));
  if (statements.length === 0 || !statements.every((kind) => READING_STATEMENTS.has(kind))) return false;
  if (nodes.has("intoClause") || nodes.has("lockingClause")) return false;

  const all = <T>(kind: string): T[] => (nodes.get(kind) ?? []) as T[];
  // Postgres also reads `(x).f` as `f(x)`, and so `x.f` where `x` stands for a function's result.
  const selected = all<A_Indirection>("A_Indirection").flatMap(({ indirection }) => namesIn(indirection));
  const columns = columnsOfFunctions(all("RangeFunction"));
  if (!columns) return false;
  const undeclared = all<ColumnRef>("ColumnRef").flatMap(({ fields }) => {
    const [table = "", column] = namesIn(fields);
    return column === undefined || (columns.get(table)?.has(column) ?? true) ? [] : [column];
  });
  return [...selected, ...undeclared].every((name) => RESULT_COLUMNS.has(name) || HARMLESS_FUNCTIONS.has(name));
}

function nodesByKind(tree: object): Map<string, object[]> {
  const nodes = new Map<string, object[]>();
  const pending = [tree];
  for (const node of pending) {
    for (const [kind, child] of Object.entries(node)) {
      if (typeof child !== "object" || child === null) continue;
      pending.push(child);
      if (!nodes.get(kind)?.push(child)) nodes.set(kind, [child]);
    }
  }
  return nodes;
}

/** By the name of each function in a `FROM`, the columns that every function of that name is sure to have, if all names are known. */
function columnsOfFunctions(ranges: readonly RangeFunction[]): Map<string, Set<string>> | undefined {
  const columns = new Map<string, Set<string>>();
  for (const range of ranges) {
    const table = range.alias?.aliasname ?? ownNameOf(range);
    if (table === undefined) return undefined;
    const defined = (range.coldeflist ?? []).map((node) => ("ColumnDef" in node ? (node.ColumnDef.colname ?? "") : ""));
    const declared = [...namesIn(range.alias?.colnames), ...defined];
    columns.set(table, new Set(declared.filter((name) => columns.get(table)?.has(name) ?? true)));
  }
  return columns;
}

/** What a function without an alias goes by. Postgres makes up a name for a form such as `CAST(…)`. */
function ownNameOf({ functions: [first] = [] }: RangeFunction): string | undefined {
  const call = first && "List" in first ? first.List.items?.[0] : undefined;
  return call && "FuncCall" in call ? namesIn(call.FuncCall.funcname).at(-1) : undefined;
}

function namesIn(nodes: readonly Node[] = []): string[] {
  return nodes.flatMap((node) => ("String" in node ? [node.String.sval ?? ""] : []));
}
