def refund(paid, days):
    return paid if days <= 30 else 0
