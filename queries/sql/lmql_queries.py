'The queries of the tree sql, for LMQL. Written by `tot compile`.'

import lmql


def split_boundary(text: str) -> tuple[str, str]:
    """Split a prompt's text into what the model reads and the space that must open its reply.

    Tokenizers attach a space to the word after it, so `Answer:` and `Answer: ` both become
    `Answer:` and a space. After a line break, an opening bracket, a quote or a sign there is none.
    """
    stem = text.rstrip(" ")
    if not stem or stem[-1] in "\n\t":
        return text, ""
    wants_space = stem != text or stem[-1] in ":;,.?!=" or (stem[-1].isascii() and stem[-1].isalnum())
    return stem, " " if wants_space else ""


def as_line(text):
    return text if not text or text.endswith('\n') else text + '\n'


@lmql.query
async def lmql_text(prompt, pattern, limit, stop_1):
    '''lmql
    "{prompt}[REPLY]" where REGEX(REPLY, pattern) and len(TOKENS(REPLY)) < limit and STOPS_BEFORE(REPLY, stop_1)
    return REPLY
    '''


def opening(schema, question):
    return (
        'CREATE TABLE author (author_name TEXT, age INT, country TEXT);\n'
        'CREATE TABLE book (title TEXT, author_name TEXT, pages INT, price REAL);\n'
        '\n'
        'Question: which books did jane austen write\n'
        "SQL: SELECT title FROM book WHERE author_name = 'jane austen'\n"
        '\n'
        'Question: how many authors are from peru\n'
        "SQL: SELECT COUNT(*) FROM author WHERE country = 'peru'\n"
        '\n'
        'Question: what is the most expensive book\n'
        'SQL: SELECT title FROM book ORDER BY price DESC LIMIT 1\n'
        '\n'
        'Question: how old is the author of emma\n'
        "SQL: SELECT age FROM author WHERE author_name IN (SELECT author_name FROM book WHERE title = 'emma')\n"
        '\n'
        'Question: who is the youngest author in chile\n'
        "SQL: SELECT author_name FROM author WHERE country = 'chile' ORDER BY age ASC LIMIT 1\n"
        '\n'
        f'{schema}\n'
        '\n'
        f'Question: {question}'
    )


async def conclusion(model, schema, question, shape, *, max_tokens=128, temperature=0.8):
    (
        '`shape` is this, with its values filled in: the grammar\n'
        'start: query ";"?\n'
        'query: select (/ (UNION( ALL)?|INTERSECT|EXCEPT) /i select)* order? / LIMIT [0-9]{1,5}( OFFSET [0-9]{1,5})?/i?\n'
        'select: "SELECT "i "DISTINCT "i? item (COMMA item)* " FROM "i source join* where? group?\n'
        '    | "SELECT "i AGGREGATE LABEL CLOSE " FROM "i subquery AS_ALIAS?\n'
        'item: STAR | value (" AS "i LABEL)?\n'
        'source: (TABLE | subquery) AS_ALIAS?\n'
        'join: COMMA source | /( LEFT( OUTER)?| INNER)? JOIN /i source " ON "i condition\n'
        'where: " WHERE "i condition\n'
        'group: " GROUP BY "i value (COMMA value)* (" HAVING "i condition)?\n'
        'order: " ORDER BY "i key (COMMA key)*\n'
        'key: (value | LABEL) / (ASC|DESC)/i?\n'
        'subquery: OPEN query CLOSE\n'
        '\n'
        'condition: test (/ (AND|OR) /i test)*\n'
        'test: value (COMPARISON operand | /( NOT)? LIKE /i TEXT | / IS( NOT)? NULL/i)\n'
        '    | value /( NOT)? IN /i (subquery | OPEN constant (COMMA constant)* CLOSE)\n'
        '    | value /( NOT)? BETWEEN /i operand " AND "i operand\n'
        '    | /(NOT )?EXISTS /i subquery\n'
        '    | "NOT "i? OPEN condition CLOSE\n'
        'operand: value | constant | subquery\n'
        'value: (NUMBER ARITHMETIC)? term (ARITHMETIC (term | NUMBER | subquery))*\n'
        'term: COLUMN | /COUNT\\( ?[*1] ?\\)/i | AGGREGATE "DISTINCT "i? value CLOSE | OPEN value CLOSE\n'
        '    | FUNCTION (TEXT COMMA)? value (COMMA operand)* CLOSE\n'
        '    | "CAST("i value / AS (INTEGER|REAL|TEXT)\\)/i\n'
        '    | "CASE"i (" WHEN "i condition " THEN "i operand)+ (" ELSE "i operand)? " END"i\n'
        'constant: TEXT | NUMBER\n'
        '\n'
        'TABLE: /${tables}/i\n'
        'COLUMN: /${qualified_columns}/i | (ALIAS ".")? /${columns}/i\n'
        'STAR: ((TABLE | ALIAS) ".")? "*"\n'
        "# A name of the model's own comes from a closed set. With any word allowed, the mask could stop no invented one.\n"
        'ALIAS: /[a-z][0-9]?|${tables}(alias|_)?[0-9]/i\n'
        'AS_ALIAS: /( AS)? /i ALIAS\n'
        'LABEL: /n|cnt|count|total|average/i\n'
        'AGGREGATE: /(COUNT|SUM|AVG|MIN|MAX|GROUP_CONCAT) ?\\( ?/i\n'
        'FUNCTION: /(ABS|ROUND|LENGTH|LOWER|UPPER|TRIM|SUBSTR|COALESCE|DATE|JULIANDAY|STRFTIME)\\(/i\n'
        'COMPARISON: / (=|!=|<>|<|<=|>|>=) /\n'
        'ARITHMETIC: / ([-+*\\/%]|\\|\\|) /\n'
        "TEXT: /'([^'\\n]|'')*'/\n"
        'NUMBER: /-?[0-9]+(\\.[0-9]+)?/\n'
        'COMMA: / ?, /\n'
        'OPEN: /\\( ?/\n'
        'CLOSE: / ?\\)/\n'
    )
    prompt, lead = split_boundary(as_line(opening(schema, question)) + 'SQL:')
    raise NotImplementedError('LMQL has no constraint for a context-free grammar')


async def explanation(model, schema, question, result, *, max_tokens=80, temperature=0.0):
    prompt, lead = split_boundary(as_line(opening(schema, question)) + f'The answer is {result}. In one sentence, the reason is:')
    return await lmql_text(prompt, pattern=lead + '[ \\t]*\\S[\\s\\S]*', limit=max_tokens + 1, stop_1='\n', model=model, temperature=temperature)
