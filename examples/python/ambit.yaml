version: 1
allow:
  tool:
    - lookup_order
    - match: refund
      when: >-
        size(calls.filter(c, c.tool == "refund")) < 5
        && calls.exists(c, c.tool == "lookup_order" && has(c.result) && c.result.customer == context.customer
          && c.result.id == input.order)
ask:
  tool:
    - { match: refund, when: input.amount > 100 }
