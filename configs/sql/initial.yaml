description: Answer a question from a SQLite file, with a read-only query and its rows.
inputs:
  question: {type: str, description: "The question, in words."}
  database: {type: str, local: true, description: "The path of a SQLite file."}
prepare: schema.py:read
# The schema stands here, once, so that examples from the same database follow it and all share its cache.
preamble: |
  CREATE TABLE author (author_name TEXT, age INT, homeland TEXT);
  CREATE TABLE book (title TEXT, written_by TEXT, pages INT, price REAL);

  Values: 'Jane Austen' (author_name, written_by)
  Question: Which books did Jane Austen write?
  SQL: SELECT title FROM book WHERE written_by = 'Jane Austen'

  Values: 'Emma' (title)
  Question: How old is the author of Emma?
  SQL: SELECT age FROM author WHERE author_name IN (SELECT written_by FROM book WHERE title = 'Emma')

  Question: Who is the youngest author?
  SQL: SELECT author_name FROM author ORDER BY age ASC LIMIT 1

  Values: 'Peru' (homeland)
  Question: How many authors are from Peru?
  SQL: SELECT COUNT(*) FROM author WHERE homeland = 'Peru'

  Values: 'Dracula' (title)
  Question: how much does dracula cost
  SQL: SELECT price FROM book WHERE title = 'Dracula'

  Values: 'Homer' (author_name, written_by)
  Question: what is the longest book by homer
  SQL: SELECT title FROM book WHERE written_by = 'Homer' ORDER BY pages DESC LIMIT 1

  ${schema}
prompt: '${hints}Question: ${question}'
