"""Write a small database for the sql tree: python examples/build_shop.py shop.sqlite"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

SHOP = """
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, category TEXT, price INTEGER, stock INTEGER);
INSERT INTO products VALUES
  (1, 'hammer', 'tools', 12, 30), (2, 'saw', 'tools', 25, 0), (3, 'drill', 'tools', 80, 4),
  (4, 'kettle', 'kitchen', 35, 9), (5, 'pan', 'kitchen', 22, 15),
  (6, 'hose', 'garden', 18, 0), (7, 'spade', 'garden', 27, 6);
CREATE TABLE orders (product_id INTEGER REFERENCES products, customer TEXT, quantity INTEGER);
INSERT INTO orders VALUES (1, 'Ada', 2), (3, 'Ada', 1), (4, 'Omar', 1), (1, 'Lena', 5), (7, 'Lena', 1);
"""


def build(file: Path) -> None:
    file.touch(exist_ok=False)
    with closing(sqlite3.connect(file)) as shop:
        shop.executescript(SHOP)


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a file that does not exist yet: python examples/build_shop.py shop.sqlite")
    build(Path(sys.argv[1]))
