def total(prices, coupon=None):
    amount = sum(prices)
    if coupon == "HALF":
        amount /= 2
    return amount
