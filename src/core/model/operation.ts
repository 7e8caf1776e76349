export const PATH_OPERATIONS = ["read", "write", "delete"] as const;
export const OPERATIONS = [...PATH_OPERATIONS, "network", "spawn", "shell", "tool"] as const;

export type PathOperation = (typeof PATH_OPERATIONS)[number];
export type Operation = (typeof OPERATIONS)[number];

export function isOperation(name: unknown): name is Operation {
  return OPERATIONS.includes(name as Operation);
}

export function isPathOperation(name: string): name is PathOperation {
  return name === "read" || name === "write" || name === "delete";
}
