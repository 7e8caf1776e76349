import { isUtf8 } from "node:buffer";
import { dirname } from "node:path";
import {
  type ApplyPatchOperation,
  type ApplyPatchResult,
  type ApplyPatchTool,
  applyDiff,
  applyPatchTool,
} from "@openai/agents";
import { missingFolders } from "../../../core/files/folders.ts";
import type { Effect } from "../../../core/model/effect.ts";
import { UsageError } from "../../../core/model/errors.ts";
import { type Guard, pipelineOf } from "../../library/guard.ts";
import { READY_TOOLS } from "../catalogue.ts";
import { refusalText, requestOf, type ToolRequest } from "../tool-calls.ts";
import { type Approvals, isWished } from "./approvals.ts";

export type ApplyPatchOptions = Omit<Parameters<typeof applyPatchTool>[0], "editor">;

/** The SDK's patch tool. Each operation is about one file, and acts through `guard.fs`. */
export function guardedApplyPatch(guard: Guard, approvals: Approvals, options: ApplyPatchOptions): ApplyPatchTool {
  const { name = "apply_patch" } = options;
  const requestFor = (callId: string, operation: ApplyPatchOperation): ToolRequest => {
    // A stored run need not keep the order of keys.
    const input = Object.fromEntries(Object.entries(operation).sort(([a], [b]) => a.localeCompare(b)));
    return { ...requestOf(callId, name, input), plan: () => effectsOf(guard, operation) };
  };

  async function edit(operation: ApplyPatchOperation): Promise<ApplyPatchResult> {
    const { callId, answer } = approvals.started(operation);
    try {
      const output = await approvals.calls.run(requestFor(callId, operation), answer, () => apply(guard, operation));
      return { status: "completed", output };
    } catch (error) {
      return { status: "failed", output: refusalText(error) };
    }
  }

  return applyPatchTool({
    ...options,
    needsApproval: async (context, operation, callId = "") =>
      (await approvals.pause(callId, name, [requestFor(callId, operation)])) ||
      isWished(options.needsApproval, context, operation, callId),
    editor: { createFile: edit, updateFile: edit, deleteFile: edit },
  });
}

function effectsOf(guard: Guard, operation: ApplyPatchOperation): Effect[] {
  const { path } = operation;
  if (operation.type === "delete_file") return [{ op: "delete", target: path }];
  const target = (operation.type === "update_file" && operation.moveTo) || path;
  const writes: Effect[] = [{ op: "write", target }, ...missingFolders(pipelineOf(guard), dirname(target))];
  if (operation.type === "create_file") return writes;
  const move: Effect[] = target === path ? [] : [{ op: "move", from: path, target }];
  return [...writes, { op: "read", target: path }, ...move];
}

async function apply(guard: Guard, operation: ApplyPatchOperation): Promise<string> {
  const { path } = operation;
  if (operation.type === "delete_file") return READY_TOOLS.delete.act(guard, { path });
  if (operation.type === "create_file")
    return READY_TOOLS.write.act(guard, { path, content: applyDiff("", operation.diff, "create") });
  const old = await guard.fs.readFile(path);
  if (!isUtf8(old)) throw new UsageError(`${path} is not UTF-8 text, so a patch would damage it.`);
  // Before the move, so that a diff which does not fit changes nothing.
  const content = applyDiff(old.toString(), operation.diff);
  const target = operation.moveTo || path;
  if (target !== path) {
    if (missingFolders(pipelineOf(guard), dirname(target)).length > 0)
      await guard.fs.mkdir(dirname(target), { recursive: true });
    await guard.fs.rename(path, target);
  }
  return READY_TOOLS.write.act(guard, { path: target, content });
}
