description: Find the best chess move, its line and the refutation of each rival, with no model.
inputs:
  fen: {type: str, description: 'The position, such as "6k1/5ppp/8/8/8/8/8/R3K3 w".'}
  engine: {type: str, default: null, local: true, description: 'A UCI engine to check the search, such as stockfish.'}
  plies: {type: int, default: null, description: 'Stop at this depth, so that the result can be repeated.'}
# Only --explain shows this to a model.
prompt: |
  A chess coach sums up each line in one sentence, using only the moves that it shows.

  Line: White's bishop moves to b5, with check. Black's king moves to d8. White's bishop captures the knight on a4.
  Why it is best for White: After the check, the bishop wins the knight.

  Line: Black's queen captures the pawn on h2, with check. White's king captures the queen on h2. Black's rook moves to h6, which is checkmate.
  Why it is best for Black: Black gives up the queen, and the rook then gives checkmate.

  Line: White's knight moves to f3. Black's pawn moves to d5. White's pawn moves to d4.
  Why it is best for White: Nothing is captured, but the knight reaches a better square.

  Line: Black's queen moves to g2, which is checkmate.
  Why it is best for Black: The queen gives checkmate at once.
