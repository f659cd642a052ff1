description: Answer a question from a SQLite file, with a read-only query and its rows.
inputs:
  question: {type: str, description: "The question, in words."}
  database: {type: str, local: true, description: "The path of a SQLite file."}
prepare: schema.py:read
# The schema stands here, once, so that examples from the same database follow it and all share its cache.
preamble: |
  CREATE TABLE author (author_name TEXT, age INT, homeland TEXT);
  CREATE TABLE book (title TEXT, written_by TEXT, pages INT, price REAL);

  Question: Which books did Jane Austen write?
  Matches: author.author_name = 'Jane Austen', book.written_by = 'Jane Austen'
  SQL: SELECT title FROM book WHERE written_by = 'Jane Austen'

  Question: what is the longest book by homer
  Matches: author.author_name = 'Homer', book.written_by = 'Homer'
  SQL: SELECT title FROM book WHERE written_by = 'Homer' ORDER BY pages DESC LIMIT 1

  Question: How many authors are from Peru?
  Matches: author.homeland = 'Peru'
  SQL: SELECT COUNT(*) FROM author WHERE homeland = 'Peru'

  Question: which book has the lowest price
  SQL: SELECT title FROM book ORDER BY price ASC LIMIT 1

  Question: How old is the author of Emma?
  Matches: book.title = 'Emma'
  SQL: SELECT age FROM author WHERE author_name IN (SELECT written_by FROM book WHERE title = 'Emma')

  Question: Who is the oldest author?
  SQL: SELECT author_name FROM author ORDER BY age DESC LIMIT 1

  Question: how much does dracula cost
  Matches: book.title = 'Dracula'
  SQL: SELECT price FROM book WHERE title = 'Dracula'

  ${schema}
prompt: |-
  Question: ${question}
  ${matches}
