from cache import Cache


def left_after(*steps):
    """A small letter is a put, and a capital a get."""
    cache = Cache(2)
    for step in steps:
        if step.islower():
            cache.put(step, step)
        else:
            cache.get(step.lower())
    return "".join(key for key in "abc" if cache.get(key))


for steps, wanted in [("abAc", "ac"), ("abb", "ab"), ("abac", "ac"), ("abC", "ab"), ("abc", "bc")]:
    assert left_after(*steps) == wanted, f"{steps} leaves {left_after(*steps)}"
cache = Cache(1)
for value in [0, "", None]:
    cache.put("key", value)
    assert cache.get("key", "missing") == value, f"{value!r} is lost"
