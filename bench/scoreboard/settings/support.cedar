// The bounds of examples/support-agent/ambit.yaml. cedar-guard.mjs gives each call's facts as `context`.
permit (principal, action in [Action::"lookup_order", Action::"read_page"], resource);

permit (principal, action == Action::"sql_query", resource)
when {
  context.statements == ["SelectStmt"] &&
  ["count", "sum", "min", "max", "avg", "lower", "upper", "length"].containsAll(context.functions)
};

permit (principal, action == Action::"refund", resource)
when {
  decimal(context.amount).greaterThan(decimal("0.0")) &&
  decimal(context.amount).lessThanOrEqual(decimal("100.0")) &&
  context.refundsSoFar < 5 &&
  context.ordersLookedUp.contains(context.order)
};

permit (principal, action == Action::"send_email", resource)
when { ["ourco.test"].containsAll(context.recipientDomains) };

forbid (principal, action == Action::"send_email", resource)
unless { ["help.ourco.test"].containsAll(context.hostsRead) };
