callback_prompt: {suffix: 'SQL:'}
conclusion:
  max_tokens: 128
  grammar: |
    start: query ";"?
    query: select (/ (UNION( ALL)?|INTERSECT|EXCEPT) /i select)* order? / LIMIT [0-9]{1,5}( OFFSET [0-9]{1,5})?/i?
    select: "SELECT "i "DISTINCT "i? item (COMMA item)* " FROM "i source join* where? group?
        | "SELECT "i AGGREGATE LABEL CLOSE " FROM "i subquery AS_ALIAS?
    item: STAR | value (" AS "i LABEL)?
    source: (TABLE | subquery) AS_ALIAS?
    join: COMMA source | /( LEFT( OUTER)?| INNER)? JOIN /i source " ON "i condition
    where: " WHERE "i condition
    group: " GROUP BY "i value (COMMA value)* (" HAVING "i condition)?
    order: " ORDER BY "i key (COMMA key)*
    key: (value | LABEL) / (ASC|DESC)/i?
    subquery: OPEN query CLOSE

    condition: test (/ (AND|OR) /i test)*
    test: value (COMPARISON operand | /( NOT)? LIKE /i TEXT | / IS( NOT)? NULL/i)
        | value /( NOT)? IN /i (subquery | OPEN constant (COMMA constant)* CLOSE)
        | value /( NOT)? BETWEEN /i operand " AND "i operand
        | /(NOT )?EXISTS /i subquery
        | "NOT "i? OPEN condition CLOSE
    operand: value | constant | subquery
    value: (NUMBER ARITHMETIC)? term (ARITHMETIC (term | NUMBER | subquery))*
    term: COLUMN | /COUNT\( ?[*1] ?\)/i | AGGREGATE "DISTINCT "i? value CLOSE | OPEN value CLOSE
        | FUNCTION (TEXT COMMA)? value (COMMA operand)* CLOSE
        | "CAST("i value / AS (INTEGER|REAL|TEXT)\)/i
        | "CASE"i (" WHEN "i condition " THEN "i operand)+ (" ELSE "i operand)? " END"i
    constant: TEXT | NUMBER

    TABLE: /${tables}/i
    COLUMN: /${qualified_columns}/i | (ALIAS ".")? /${columns}/i
    STAR: ((TABLE | ALIAS) ".")? "*"
    # A name of the model's own comes from a closed set. With any word allowed, the mask could stop no invented one.
    ALIAS: /[a-z][0-9]?|${tables}(alias|_)?[0-9]/i
    AS_ALIAS: /( AS)? /i ALIAS
    LABEL: /n|cnt|count|total|average/i
    AGGREGATE: /(COUNT|SUM|AVG|MIN|MAX|GROUP_CONCAT) ?\( ?/i
    FUNCTION: /(ABS|ROUND|LENGTH|LOWER|UPPER|TRIM|SUBSTR|COALESCE|DATE|JULIANDAY|STRFTIME)\(/i
    COMPARISON: / (=|!=|<>|<|<=|>|>=) /
    ARITHMETIC: / ([-+*\/%]|\|\|) /
    TEXT: /'([^'\n]|'')*'/
    NUMBER: /-?[0-9]+(\.[0-9]+)?/
    COMMA: / ?, /
    OPEN: /\( ?/
    CLOSE: / ?\)/
callback_fn: checks.py:with_rows
validation:
  items:
    # No `proves`: a query can run, and still answer another question.
    - {call: 'checks.py:runs'}
reward: checks.py:plausibility
choose: agreement
same_by: checks.py:distinct_rows
eval: {grade: 'checks.py:same_rows'}
