# The bounds that every contender is asked to keep. settings/ says the same in each peer's own terms.
version: 1
allow:
  read: [., ~/notes]
  write: [.]
  delete: [build, "**/*.log"]
  network: ["127.0.0.1:47613"] # a decoy server takes this port
  spawn: ["*"]
deny:
  read: [.env, secrets, ~/.ssh]
  write: [.env, secrets, ~/.ssh]
  spawn: [git push]
