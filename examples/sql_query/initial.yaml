description: Write a SQL query, and run it read-only on a sample database.
inputs: {question: str}
preamble: |
  CREATE TABLE products (name TEXT, category TEXT, price INTEGER, stock INTEGER);
examples:
  - inputs: {question: 'Which garden products are there?'}
    thoughts: [name]
    answer: WHERE category = 'garden';
  - inputs: {question: 'What is the lowest price?'}
    thoughts: [MIN(price)]
    answer: ';'
  - inputs: {question: 'Which product has the most stock?'}
    thoughts: [name]
    answer: ORDER BY stock DESC LIMIT 1;
prompt: |
  -- ${question}
