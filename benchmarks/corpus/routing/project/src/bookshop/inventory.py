class OutOfStock(Exception):
    pass


class Inventory:
    def __init__(self):
        self.stock = {}

    def restock(self, isbn, count):
        self.stock[isbn] = self.stock.get(isbn, 0) + count

    def reserve(self, isbn, count):
        if self.stock.get(isbn, 0) < count:
            raise OutOfStock(isbn)
        self.stock[isbn] -= count
