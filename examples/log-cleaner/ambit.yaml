version: 1
allow:
  read: [.]
  write: [reports]
  delete: ["**/*.log"]
ask:
  delete: [archive]
tests:
  - { op: delete, target: logs/app.log, expect: allow }
  - { op: delete, target: /var/log/syslog.log, expect: deny }
