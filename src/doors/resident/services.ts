import { serveHooks } from "./hook-service.ts";
import type { ServiceStarter } from "./resident.ts";
import { serveRuns } from "./run-service.ts";

export const SERVICES: readonly ServiceStarter[] = [serveRuns, serveHooks];
