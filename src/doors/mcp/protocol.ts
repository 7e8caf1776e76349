import type * as Official from "@modelcontextprotocol/server";

// Loading the official package for these would add its schemas to each start, so the compiler holds them equal.
export const PARSE_ERROR: typeof Official.PARSE_ERROR = -32700;
export const INVALID_REQUEST: typeof Official.INVALID_REQUEST = -32600;
export const INVALID_PARAMS: typeof Official.INVALID_PARAMS = -32602;
export const INTERNAL_ERROR: typeof Official.INTERNAL_ERROR = -32603;

export const VERSION_KEY: typeof Official.PROTOCOL_VERSION_META_KEY = "io.modelcontextprotocol/protocolVersion";
export const CLIENT_KEY: typeof Official.CLIENT_INFO_META_KEY = "io.modelcontextprotocol/clientInfo";
export const CAPABILITIES_KEY: typeof Official.CLIENT_CAPABILITIES_META_KEY =
  "io.modelcontextprotocol/clientCapabilities";
export const SERVER_KEY: typeof Official.SERVER_INFO_META_KEY = "io.modelcontextprotocol/serverInfo";
