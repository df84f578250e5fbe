"""An independent check of a plan: money in decimals, limits from their definitions."""

from decimal import ROUND_HALF_UP, Decimal

import numpy as np

from priorfolio.core.mandate import AssetLimit, DistanceLimit, LinearLimit

CENT = Decimal("0.01")


def decimals(numbers):
    return [Decimal(repr(float(number))) for number in numbers]


def faults(case, plan):
    """Every promise that the plan does not keep, in words."""
    account, target = case.account, case.target
    found = []
    columns = plan.shares, np.nan_to_num(account.prices), account.shares, account.lots
    columns += account.cost_rates, plan.values, plan.costs, target, account.weights
    cash = listed = sum(decimals([account.cash, account.flow]))
    for name, *row in zip(account.names, *map(decimals, columns), strict=True):
        order, price, held, lot, rate, value, cost, wanted, current = row
        cash -= order * price + cost
        listed -= value + cost
        checks = {
            "value": abs(value - order * price) < CENT and value == value.quantize(CENT),
            "fee": cost == (abs(order) * price * rate).quantize(CENT, ROUND_HALF_UP),
            "lot": not lot or order % lot == 0 or (order == -held and wanted == 0),
            "minimum": not order or abs(order) * price >= decimals([account.min_trade])[0],
            "side": (held + order) * wanted >= 0 or not order,
            "exit": wanted != 0 or 0 <= (held + order) * held <= held * held,
            "unchanged": wanted != current or not order or "raise the cash" in str(plan.notices),
        }
        found += [f"{name}: {check}" for check, kept in checks.items() if not kept]
    if target.sum() <= 1 + 1e-5 and min(cash, plan.cash_after) < 0:
        found.append(f"overdrawn: {cash}")
    if max(abs(total - decimals([plan.cash_after])[0]) for total in (cash, listed)) > CENT:
        found.append(f"cash is {cash} or {listed}, not {plan.cash_after}")

    named = {(breach.limit, breach.member): breach.size for breach in plan.breaches}
    for rule, excess in excesses(case, plan.shares[None], plan.costs.sum(keepdims=True)):
        for member, size in enumerate(excess[0]):
            if abs(named.get((rule, member), 0.0) - size) > 1.01e-9:
                found.append(f"{rule.text}, {rule.labels[member]}: misreported, {size:.3g}")
            if rule.role == "trading" and isinstance(rule, AssetLimit) and size > 1e-9:
                found.append(f"{rule.labels[member]}: forbidden trade")
    return found


def excesses(case, orders, fees):
    """For each limit but the budget, (plans, members) by how much the orders break it."""
    account, prices = case.account, np.nan_to_num(case.account.prices)
    value = account.shares @ prices + account.cash + account.flow
    money = (account.shares + orders) * prices
    before, after = money / value, money / (value - fees[:, None])
    restricted = case.target == account.weights
    for rule in case.mandate.limits:
        if rule.role == "trading" and isinstance(rule, AssetLimit):
            restricted[rule.assets[np.isfinite(rule.lower)]] = True
    left_alone = restricted & (orders == 0)

    for rule in case.mandate.limits:
        if rule.role == "budget":
            continue

        def outside(level, rule=rule):
            return np.maximum(np.maximum(rule.lower - level, level - rule.upper), 0)

        if isinstance(rule, AssetLimit):
            early = outside(before[:, rule.assets])
            drift = left_alone[:, rule.assets] & (early <= 1e-9)
            late = np.where(drift, 0, outside(after[:, rule.assets]))
            yield rule, early if rule.role == "trading" else late
        elif isinstance(rule, LinearLimit):
            early, late = (outside(rule.offset + w @ rule.coefficients.T) for w in (before, after))
            active = (~left_alone & (money != 0)) @ (rule.coefficients != 0).T
            yield rule, np.where(~active & (early <= 1e-9), 0, late)
        elif isinstance(rule, DistanceLimit):
            sizes = orders * prices / value / 2 if rule.share == 0.5 else after
            yield rule, outside(np.abs(sizes).sum(1, keepdims=True))
        else:
            active = after if rule.benchmark is None else after - rule.benchmark
            yield rule, outside(np.sqrt((active * (case.risk @ active.T).T).sum(1, keepdims=True)))


def lawful_orders(case):
    """By brute force, all whole-lot orders that break nothing."""
    account, choices = case.account, []
    caps = case.mandate.limits[0].upper * account.value
    for held, price, lot, wanted, current, cap in zip(
        account.shares,
        account.prices,
        account.lots,
        case.target,
        account.weights,
        caps,
        strict=True,
    ):
        reach = int((cap / price + abs(held)) / lot) + 1
        orders = lot * np.arange(-reach, reach + 1)
        orders = orders[((held + orders) * (wanted or held) >= 0)]
        if wanted == 0:
            orders = np.append(orders[orders * held <= 0], -held)
        orders = orders[np.abs(held + orders) * price <= cap * 1.001]
        orders = np.union1d(orders[np.abs(orders) * price >= account.min_trade], [0.0])
        choices.append(np.zeros(1) if wanted == current else orders)
    lawful = []
    for first in choices[0]:
        orders = np.stack(np.meshgrid([first], *choices[1:]), -1).reshape(-1, len(choices))
        values = orders * account.prices
        fees = (np.abs(values) * account.cost_rates + 1e-11).round(2).sum(1)
        fine = (
            np.maximum(values.sum(1), values.round(2).sum(1)) + fees <= account.cash + account.flow
        )
        for _, excess in excesses(case, orders, fees):
            fine &= excess.max(1) <= 1e-9
        lawful.append(orders[fine])
    return np.concatenate(lawful)
