# The world gives the answer, {low, high}. The two are equal when the facts settle the question.
