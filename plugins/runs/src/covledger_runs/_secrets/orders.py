"""An order as it may be stored and shown, since a caller may give a secret as an argument or in a test's id."""

import json

from attrs import evolve

from covledger.api import Environment
from covledger_runs_api import Order

from .concealing import Concealer


def concealed(order: Order, environment: Environment) -> Order:
    """With marks that a later run can `reveal`, as when it repeats this one's failures."""
    concealer = Concealer(environment)
    if not (environment.secrets and concealer.text(order.command + order.request) != order.command + order.request):
        return order

    def within(value: object) -> object:
        if isinstance(value, str):
            # An executor finds its folder and its programs by the stored request too.
            return value if value.startswith(order.checkout_path) else concealer.marked(value)
        if isinstance(value, list):
            return list(map(within, value))
        return {key: within(each) for key, each in value.items()} if isinstance(value, dict) else value

    request = json.dumps(within(json.loads(order.request)), ensure_ascii=False)
    return evolve(order, command=concealer.marked(order.command), request=request)
