// The statuses that Ambit gives in place of a command's own.
export const TIMED_OUT = 124;
/** The command ran, and its changes wait for a person. */
export const HELD = 125;
/** The command did not run, or its changes were discarded. */
export const REFUSED = 126;
