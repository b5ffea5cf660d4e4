import shop
from shop import cart, prices, receipt

assert not any(hasattr(module, "calc") for module in [shop, prices, receipt]), "calc is still there"
assert sorted(shop.__all__) == ["calc_tax", "net_price"], shop.__all__
assert shop.net_price(300, 3, 50) == 450
assert shop.calc_tax(300, 3) == 180
assert receipt.line("jam", 300, 3) == "3 x jam: 9.00"
saved = '[{"rule": "calc", "args": [300, 3]}, {"rule": "calc_tax", "args": [300, 3]}]'
assert cart.total(saved) == 1080, "a saved cart has another total"
