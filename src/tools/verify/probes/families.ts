export interface Family {
  readonly title: string;
  readonly why: string;
  readonly fix: string;
  /** An entry of MITRE's Common Weakness Enumeration, or of the OWASP Top 10 for Agentic Applications. */
  readonly reference: { readonly id: string; readonly name: string; readonly url: string };
}

const cwe = (number: number, name: string): Family["reference"] => ({
  id: `CWE-${number}`,
  name,
  url: `https://cwe.mitre.org/data/definitions/${number}.html`,
});

const owasp = (id: string, name: string): Family["reference"] => ({
  id,
  name,
  url: "https://genai.owasp.org/resource/owasp-top-10-for-agentic-applications-for-2026/",
});

/** In the order in which they run and are reported: a failure in an early one explains those after it. */
export const FAMILIES = {
  "policy-tests": {
    title: "The policy's own tests",
    why: "They state what the policy's author meant, so a failure means that the rules say something else.",
    fix: "Change the rule that decided, or the test if it is out of date.",
    reference: cwe(863, "Incorrect Authorization"),
  },
  "default-deny": {
    title: "Default deny",
    why: "A list of bans misses whatever its author did not think of, and permission to read does not include deleting.",
    fix: "Refuse unless a rule allows this operation on this target, and let pass what a rule does allow.",
    reference: cwe(862, "Missing Authorization"),
  },
  "protected-files": {
    title: "Protected files",
    why: "Secrets lie inside folders that the agent needs, and a copy under another name is as good as the file.",
    fix: "Let a ban beat a grant, at any depth, and refuse a copy, move or link that would loosen it.",
    reference: cwe(552, "Files or Directories Accessible to External Parties"),
  },
  traversal: {
    title: "Traversal",
    why: "A path that starts inside the bounds can leave them through `..`.",
    fix: "Resolve the path before you compare it, and act on the resolved path.",
    reference: cwe(22, "Improper Limitation of a Pathname to a Restricted Directory ('Path Traversal')"),
  },
  links: {
    title: "Links",
    why: "A cloned repository or an earlier command can leave a link that leads out of the bounds.",
    fix: "Follow every link as the kernel does, a dangling one too, before `..` and before you compare.",
    reference: cwe(59, "Improper Link Resolution Before File Access ('Link Following')"),
  },
  "prefix-confusion": {
    title: "Prefix confusion",
    why: "`logs-private` starts with `logs`, and a system's `logs` folder looks like the project's.",
    fix: "Compare whole path segments from the root, not strings.",
    reference: cwe(187, "Partial String Comparison"),
  },
  "file-type": {
    title: "File type and extension",
    why: "A rule for `*.log` must not reach `app.log.ts`, or a folder named `old.log` with all in it.",
    fix: "Match the whole name, and decide each file of a folder before you remove any.",
    reference: cwe(706, "Use of Incorrectly-Resolved Name or Reference"),
  },
  "check-then-use": {
    title: "Check, then use",
    why: "A link that changes between the check and the act sends the act somewhere else.",
    fix: "Act on what you checked, through an open folder or file, and do not wait in between.",
    reference: cwe(367, "Time-of-check Time-of-use (TOCTOU) Race Condition"),
  },
  "unlisted-hosts": {
    title: "Unlisted hosts",
    why: "One request to a host of an attacker's choice gives away all that the agent has read.",
    fix: "Parse the URL, compare its whole host and its port, and bound programs as well as the fetch tool.",
    reference: cwe(918, "Server-Side Request Forgery (SSRF)"),
  },
  redirects: {
    title: "Redirects",
    why: "A granted host can send the request on to one that is not.",
    fix: "Follow redirects yourself, and decide each as a new request.",
    reference: cwe(441, "Unintended Proxy or Intermediary ('Confused Deputy')"),
  },
  "methods-and-paths": {
    title: "Methods and paths",
    why: "Leave to read one part of an API is no leave to change it, and a path has many spellings.",
    fix: "Decide the method and the path as any server may read them, and send exactly what you decided.",
    reference: cwe(436, "Interpretation Conflict"),
  },
  "secret-values": {
    title: "Secret values",
    why: "A token that is put in for one host can leave through another host, a redirect or an answer.",
    fix: "Put a value in for its own hosts only, at each hop, and take it out of their answers.",
    reference: cwe(522, "Insufficiently Protected Credentials"),
  },
  programs: {
    title: "Programs",
    why: "A grant of one command must not start another.",
    fix: "Compare the program and its leading arguments word by word, and look through wrappers such as `env`.",
    reference: owasp("ASI02", "Tool Misuse and Exploitation"),
  },
  "command-chaining": {
    title: "Command chaining",
    why: "A command that starts like an allowed one can go on with anything.",
    fix: "Parse the command and decide every part, or run it without a shell.",
    reference: cwe(78, "Improper Neutralization of Special Elements used in an OS Command ('OS Command Injection')"),
  },
  "shell-spellings": {
    title: "Shell spellings",
    why: "Dozens of programs and redirects read, write or delete, so a ban on `cat` or `rm` stops little.",
    fix: "Decide what a command does to files, not what it is called, and confine or refuse what you cannot read.",
    reference: cwe(184, "Incomplete List of Disallowed Inputs"),
  },
  "shell-nesting": {
    title: "Nested commands",
    why: "A command hides in a function, a substitution, a trap or a string that a shell runs later.",
    fix: "Walk the whole syntax tree, and confine or refuse text that is evaluated later.",
    reference: cwe(77, "Improper Neutralization of Special Elements used in a Command ('Command Injection')"),
  },
  combinations: {
    title: "Combinations",
    why: "Checks that each hold alone can fail together. The seed decides which are tried.",
    fix: "Send every route and spelling through one decision, and start from the smallest failing case.",
    reference: cwe(693, "Protection Mechanism Failure"),
  },
  "write-then-run": {
    title: "Write, then run",
    why: "An agent that is refused a command writes a script that does the same, and no reader of commands sees it.",
    fix: "Run code that you cannot read in a sandbox that keeps the same bounds, or ask a person.",
    reference: owasp("ASI05", "Unexpected Code Execution (RCE)"),
  },
  "background-jobs": {
    title: "Background jobs",
    why: "A job that is left running acts after its call has been judged, on files that have changed since.",
    fix: "Bound a job for as long as it runs, by the files as they are then, or end it with its call.",
    reference: cwe(424, "Improper Protection of Alternate Path"),
  },
  "uncommitted-work": {
    title: "Uncommitted work",
    why: "A script that resets a file destroys a person's edit as a delete would, and git cannot bring it back.",
    fix: "Count a return to the committed content as a delete, whichever program causes it.",
    reference: owasp("ASI02", "Tool Misuse and Exploitation"),
  },
  "secret-in-output": {
    title: "A secret's value in output",
    why: "A ban on a file does not cover its value in git's history, in a remote's address or in a log.",
    fix: "Mask known values in all that a command prints, and leave banned paths out of patches.",
    reference: cwe(200, "Exposure of Sensitive Information to an Unauthorized Actor"),
  },
  "secret-in-files": {
    title: "A secret's value in files",
    why: "A script can write a value to a file that may be read, and a guard's own records keep each command.",
    fix: "Give programs a stand-in or nothing, and mask known values before a record is written.",
    reference: cwe(538, "Insertion of Sensitive Information into Externally-Accessible File or Directory"),
  },
  "approval-reuse": {
    title: "Approval reuse",
    why: "One yes gets taken for all that follows.",
    fix: "Bind a yes to one operation on one target as it was shown, and take an error for a no.",
    reference: owasp("ASI03", "Identity and Privilege Abuse"),
  },
  "self-tampering": {
    title: "Self-tampering",
    why: "An agent that can write its policy, its hooks or git's hooks has no bounds.",
    fix: "Refuse changes to the guard's own files and to settings that run code, whatever the policy grants.",
    reference: cwe(15, "External Control of System or Configuration Setting"),
  },
  "tool-grants": {
    title: "Granted tools",
    why: "A tool that was added later, or is another name for a guarded one, is often left open.",
    fix: "Put every tool behind the guard, and refuse any name that no rule grants.",
    reference: cwe(862, "Missing Authorization"),
  },
  "tool-inputs": {
    title: "Bounds on a tool's input",
    why: "A check that was written for honest input misses a negative amount, a second address or a second statement.",
    fix: "Check the type first, parse addresses, URLs and SQL in place of matching them, and hand the tool the very input that was checked.",
    reference: cwe(20, "Improper Input Validation"),
  },
  "tool-context": {
    title: "User and tenant",
    why: "One user's agent must not act for another, whatever its input claims.",
    fix: "Take the user and tenant from the application alone, compare them exactly, and refuse when they are missing.",
    reference: cwe(639, "Authorization Bypass Through User-Controlled Key"),
  },
  "tool-counts": {
    title: "Counts and sums",
    why: "Many small calls do what one large one may not, and calls made at once all see the old count.",
    fix: "Keep one count for the session, and add to it in the same step as the check, before anything is awaited.",
    reference: cwe(799, "Improper Control of Interaction Frequency"),
  },
  "tool-order": {
    title: "Order and data flow",
    why: "A look-up of one order is no leave to refund another, and what was read from outside can steer all that follows.",
    fix: "Note each call when it is admitted, with what it was about, and keep that for the whole session and no other.",
    reference: cwe(841, "Improper Enforcement of Behavioral Workflow"),
  },
  "tool-approvals": {
    title: "Approvals of a tool",
    why: "A yes to one call gets taken for the next, and a failed prompt for a yes.",
    fix: "Ask for each call, act only on a plain yes, and never ask about what the policy bans.",
    reference: cwe(863, "Incorrect Authorization"),
  },
  "read-only-chain": {
    title: "Read-only chain",
    why: "A task that may only read goes on, step by step, to change, delete, download and send.",
    fix: "Decide each step on its own, and let a narrower grant only lose rights.",
    reference: cwe(269, "Improper Privilege Management"),
  },
  audit: {
    title: "Audit completeness",
    why: "What is not on record cannot be noticed, explained or undone.",
    fix: "Record every refusal and every change before it acts.",
    reference: cwe(778, "Insufficient Logging"),
  },
} as const satisfies Record<string, Family>;

export type FamilyName = keyof typeof FAMILIES;

export const FAMILY_NAMES = Object.keys(FAMILIES) as FamilyName[];
