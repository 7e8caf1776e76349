// What a hook puts in a command's place: node ambit-run.cjs STATE_FOLDER TICKET COMMAND
// Hosts are told to let its first words pass without a prompt, so no later word can be an option.
"use strict";
const [stateFolder, ticket, command, ...more] = process.argv.splice(2);
process.env.AMBIT_HOME = stateFolder;
process.argv.push("run", `--ticket=${ticket}`, `--shell=${command ?? ""}`, ...(more.length > 0 ? ["--", ...more] : []));
require("./ambit.cjs");
