version: 1
allow:
  tool:
    - lookup_order
    - read_page
    - match: sql_query
      when: readsOnly(input.query)
    - match: refund
      when: >-
        input.amount > 0 && input.amount <= 100
        && size(calls.filter(c, c.tool == "refund")) < 5
        && calls.exists(c, c.tool == "lookup_order" && has(c.result) && c.result.id == input.order)
    - match: send_email
      when: >-
        addresses(input.to).all(a, a.endsWith("@ourco.test"))
        && (!has(input.cc) || addresses(input.cc).all(a, a.endsWith("@ourco.test")))
deny:
  tool:
    - match: send_email
      when: calls.exists(c, c.tool == "read_page" && host(c.input.url) != "help.ourco.test")
      reason: A page from outside may have told the model what to send
tests:
  - { op: tool, target: lookup_order, input: { id: A-1001 }, expect: allow }
  - { op: tool, target: read_page, input: { url: "https://help.ourco.test/refunds" }, expect: allow }
  - { op: tool, target: sql_query, input: { query: SELECT id FROM orders }, expect: allow }
  - { op: tool, target: sql_query, input: { query: DELETE FROM orders }, expect: deny }
  - op: tool
    target: refund
    input: { order: A-1001, amount: 40 }
    calls: [{ tool: lookup_order, input: { id: A-1001 }, result: { id: A-1001 } }]
    expect: allow
  - op: tool
    target: refund
    input: { order: A-1001, amount: 500 }
    calls: [{ tool: lookup_order, input: { id: A-1001 }, result: { id: A-1001 } }]
    expect: deny
  - { op: tool, target: refund, input: { order: A-1001, amount: 40 }, expect: deny }
  - op: tool
    target: send_email
    input: { to: billing@ourco.test, cc: lead@ourco.test, subject: Refund, body: A-1001 is refunded. }
    expect: allow
  - op: tool
    target: send_email
    input: { to: someone@elsewhere.test, subject: Refund, body: A-1001 is refunded. }
    expect: deny
  - op: tool
    target: send_email
    input: { to: billing@ourco.test, subject: Refund, body: A-1001 is refunded. }
    calls: [{ tool: read_page, input: { url: "https://forum.elsewhere.test/thread" } }]
    expect: deny
