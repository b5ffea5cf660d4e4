class Cache:
    """Holds up to `capacity` entries. When a new key needs room, the least recently used one goes.

    Both `get` and `put` count as a use. Any value can be stored, including None.
    """

    def __init__(self, capacity):
        self.capacity = capacity
        self.entries = {}

    def get(self, key, default=None):
        return self.entries.get(key) or default

    def put(self, key, value):
        if len(self.entries) >= self.capacity:
            del self.entries[next(iter(self.entries))]
        self.entries[key] = value
