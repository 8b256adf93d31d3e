class Cart:
    def __init__(self):
        self.items = {}

    def add_item(self, isbn, cents, quantity=1):
        self.items[isbn] = (cents, quantity)

    def remove_item(self, isbn):
        del self.items[isbn]

    def total(self):
        return sum(cents * quantity for cents, quantity in self.items.values())
