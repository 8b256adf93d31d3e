import unittest

from bookshop.inventory import Inventory, OutOfStock


class InventoryTest(unittest.TestCase):
    def setUp(self):
        self.inventory = Inventory()

    def test_reserve_too_many(self):
        with self.assertRaises(OutOfStock):
            self.inventory.reserve("1", 1)
