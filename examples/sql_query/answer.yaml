callback_prompt: {suffix: FROM products}
conclusion:
  grammar: |
    start: (where order? | order | " ") ";"
    where: " WHERE " test (" AND " test)?
    test: NUMBER (" = " | " < " | " > ") /[0-9]{1,3}/ | TEXT " = '" /[a-z]{1,12}/ "'"
    order: " ORDER BY " NUMBER (" ASC" | " DESC") " LIMIT " /[1-9]/
    NUMBER: "price" | "stock"
    TEXT: "name" | "category"
callback_fn: checks.py:with_rows
validation:
  items:
    # No `proves`: a query can run, and still answer another question.
    - {call: checks.py:finds_something}
revise: {max: 1}
