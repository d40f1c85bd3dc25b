"""What crosses between an operation and its caller: arguments, replies, and their budgets."""
