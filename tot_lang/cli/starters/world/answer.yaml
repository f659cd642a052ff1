# yaml-language-server: $schema=.schema/answer.json
eval: {grade: 'checks.py:is_shortest'}              # the rows give the fewest moves that there can be
