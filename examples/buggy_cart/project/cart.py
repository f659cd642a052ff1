"""A shopping cart with one bug, for the debug tree. Prices are in cents."""


def subtotal(items):
    return sum(price * count for price, count in items)


def shipping(amount):
    if amount >= 5000:
        return 0
    return 500


def total(items, discount):
    amount = subtotal(items) + discount
    return amount + shipping(amount)


def refund(price, count):
    return price * count
