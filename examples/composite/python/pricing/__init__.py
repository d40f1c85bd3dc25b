def discounted(cents, code=None):
    if code == "HALF":
        return cents // 2
    return cents
