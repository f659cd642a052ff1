description: Answer a question from a SQLite file, with a read-only query and its rows.
inputs:
  question: {type: str, description: "The question, in words."}
  database: {type: str, local: true, description: "The path of a SQLite file."}
prepare: schema.py:read
# The schema stands here, once, so that examples from the same database follow it and all share its cache.
preamble: |
  CREATE TABLE author (author_name TEXT, age INT, country TEXT);
  CREATE TABLE book (title TEXT, author_name TEXT, pages INT, price REAL);

  Question: which books did jane austen write
  SQL: SELECT title FROM book WHERE author_name = 'jane austen'

  Question: how many authors are from peru
  SQL: SELECT COUNT(*) FROM author WHERE country = 'peru'

  Question: what is the most expensive book
  SQL: SELECT title FROM book ORDER BY price DESC LIMIT 1

  Question: how old is the author of emma
  SQL: SELECT age FROM author WHERE author_name IN (SELECT author_name FROM book WHERE title = 'emma')

  Question: who is the youngest author in chile
  SQL: SELECT author_name FROM author WHERE country = 'chile' ORDER BY age ASC LIMIT 1

  ${schema}
prompt: 'Question: ${question}'
