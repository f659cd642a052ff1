description: Find the best chess move, its line and the refutation of each rival, with no model.
inputs:
  fen: {type: str, description: 'The position, such as "6k1/5ppp/8/8/8/8/8/R3K3 w".'}
  engine: {type: str, default: null, local: true, description: 'A UCI engine to check the search, such as stockfish.'}
  plies: {type: int, default: null, description: 'Stop at this depth, so that the result can be repeated.'}
# Only --explain shows this to a model.
prompt: |
  A chess coach explains each winning line in one sentence.

  Line: White's knight moves to c7, with check. Black's king moves to d8. White's knight captures the rook on a8.
  Why it is best for White: The knight attacks the king and the rook at once, so it wins the rook.

  Line: Black's queen captures the pawn on h2, with check. White's king captures the queen on h2. Black's rook moves to h6, which is checkmate.
  Why it is best for Black: Black gives up the queen to draw the king out, and the rook then mates.

