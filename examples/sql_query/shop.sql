CREATE TABLE products (name TEXT, category TEXT, price INTEGER, stock INTEGER);
INSERT INTO products VALUES
  ('hammer', 'tools', 12, 30), ('saw', 'tools', 25, 0), ('drill', 'tools', 80, 4),
  ('kettle', 'kitchen', 35, 9), ('pan', 'kitchen', 22, 15),
  ('hose', 'garden', 18, 0), ('spade', 'garden', 27, 6);
